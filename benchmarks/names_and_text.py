"""First names and free text: `python benchmarks/names_and_text.py --data DIR`."""

import argparse
import tempfile
from pathlib import Path

from harness import Table, command, race

# isort: split
import numpy as np
import pandas as pd
import sklearn.neighbors
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from nearkin import TableClassifier
from nearkin.names import NameClassifier, guess_gender


def corpora(folder):
    ssa = pd.read_csv(folder / "ssa_1880_2024.csv.gz", keep_default_na=False)
    yield "SSA", ssa["name"].to_numpy(object), (ssa["female"] > ssa["male"]).to_numpy(), 10_000
    listed = pd.read_csv(folder / "kantrowitz.csv", keep_default_na=False)
    listed = (
        listed.assign(name=listed["name"].str.strip().str.lower()).drop_duplicates().drop_duplicates("name", keep=False)
    )
    yield "Kantrowitz", listed["name"].to_numpy(object), (listed["gender"] == "f").to_numpy(), 1434


def logistic():
    grams = CountVectorizer(analyzer="char", ngram_range=(2, 4), preprocessor="^{}$".format)
    return make_pipeline(grams, LogisticRegression(max_iter=1000))


def unseen_names(folder):
    print(
        "\n### Names unseen in training\n\n| Corpus | nearkin | Classic features | Logistic regression "
        "|\n|---|---:|---:|---:|"
    )
    for corpus, names, female, held in corpora(folder):
        scores = []
        for seed in range(1 if corpus == "SSA" else 5):
            test, train = np.split(np.random.default_rng(seed).permutation(len(names)), [held])
            models = NameClassifier(), NameClassifier("classic"), logistic()
            scores.append([model.fit(names[train], female[train]).score(names[test], female[test]) for model in models])
        print(f"| {corpus} |", " | ".join(f"{score:.1%}" for score in np.mean(scores, axis=0)), "|", flush=True)


def services(folder):
    people = pd.read_csv(folder / "santamaria2018.csv", keep_default_na=False).query("gender in ('f', 'm')")
    truth, ours = people["gender"].to_numpy(), pd.DataFrame(guess_gender(people["first_name"]))
    letters, listed = ours["gender"].str[0].fillna("u"), ours["source"] == "records"
    answers = {"nearkin": letters, "nearkin, `min_probability=0.7`": letters.where(ours["probability"] >= 0.7, "u")}
    american = pd.DataFrame(guess_gender(people["first_name"], country="US"))
    answers['nearkin, `country="US"`'] = american["gender"].str[0].fillna("u")
    answers['Look-up, else "male"'] = letters.where(listed & (letters != "u"), "m")
    answers |= {f"`{service}`": people[service] for service in people.columns[2:]}
    print(f"\n### {len(people):,} authors' names\n\n| Source | Wrong | Unanswered | Together |\n|---|---:|---:|---:|")
    for source, own in answers.items():
        unanswered, missed = ~np.isin(own, ["f", "m"]), own.to_numpy() != truth
        print(f"| {source} | {(missed & ~unanswered).mean():.1%} | {unanswered.mean():.1%} | {missed.mean():.1%} |")
    sure = (ours["probability"] >= 0.9).to_numpy()
    print(f"\n{sure.mean():.0%} of answers claim 0.9 or more, and {(letters == truth)[sure].mean():.1%} are right.")
    guessed = ours.assign(right=letters == truth)[ours["source"] == "neighbours"]
    for name, part in ("All", guessed), ("The surest half of the", guessed.nlargest(len(guessed) // 2, "probability")):
        print(
            f"\n{name} {len(guessed)} guesses from neighbours claim {part['probability'].mean():.0%} and are right "
            f"{part['right'].mean():.0%}."
        )


def text(folder):
    train, test = (
        pd.read_csv(folder / f"r8_{part}.tsv.gz", sep="\t", names=["label", "text"]) for part in ("train", "test")
    )
    ours = TableClassifier().fit(train[["text"]], train["label"]).score(test, test["label"])
    linear = make_pipeline(TfidfVectorizer(sublinear_tf=True, min_df=2), LinearSVC()).fit(train["text"], train["label"])
    print(f"\nReuters R8: {ours:.1%}; a linear SVM gets {linear.score(test['text'], test['label']):.1%}.")


def speed(folder):
    _, names, female, _ = next(corpora(folder))
    model, table = NameClassifier().fit(names[::2], female[::2]), Table("Speed")
    theirs = sklearn.neighbors.KNeighborsClassifier(model.n_neighbors_, metric="cosine", n_jobs=-1)
    theirs.fit(model._index.encode(names[::2].tolist())[0], female[::2])
    unseen = names[1::20].tolist()
    peer = {"scikit-learn": lambda: theirs.predict(model._index.encode(unseen)[0])}
    table.add(
        f"{len(unseen):,} unseen names, on the same features", *race(lambda: model.predict(unseen), peer, rounds=1)
    )
    print(f"\n`nearkin names Maria`: {min(command('nearkin', 'names', 'Maria').seconds for _ in range(3)):.2f} s.")
    rng = np.random.default_rng(0)
    surnames = rng.choice(names, 1_000_000) + "son"
    lists = {
        "100,000 distinct and mostly listed": names[:100_000].repeat(10),
        "100,000 distinct and nearly all unlisted": (names[:100_000] + "ko").repeat(10),
        "full names, nearly all distinct": names[:100_000].repeat(10) + " " + surnames,
    }
    for kind, entries in lists.items():
        with tempfile.TemporaryDirectory() as scratch:
            pd.DataFrame({"name": rng.permutation(entries)}).to_csv(f"{scratch}/in.csv", index=False)
            run = command(
                "nearkin", "names", "--file", f"{scratch}/in.csv", "--column", "name", "-o", f"{scratch}/out.csv"
            )
            print(f"A million names, {kind}: {run.seconds:.1f} s.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    for part in unseen_names, services, text, speed:
        part(parser.parse_args().data)
