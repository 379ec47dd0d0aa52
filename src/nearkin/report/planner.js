// The profit planner. Its numbers are a `Plan`, from planner.py.
const byId = (id) => document.getElementById(id);
const plan = JSON.parse(byId("planner").dataset.plan);
const [cost, gain, depth, slider] = ["cost", "gain", "depth", "slider"].map(byId);
let contacts = plan.contacts;

const fixed = (value, digits) =>
  (Number(value.toFixed(digits)) || 0).toLocaleString("en-US", { minimumFractionDigits: digits });
const money = (value) => (Number.isFinite(value) ? fixed(value, Math.abs(value) >= 100 ? 0 : 2).replace(/\.00$/, "") : "–");
const read = (input) => (input.validity.valid ? input.valueAsNumber : NaN);
const profit = (contacts, responses) => read(gain) * responses - read(cost) * contacts;

function responsesAt(contacts) {
  const after = plan.points.findIndex(([x]) => x >= contacts);
  if (after < 1) return after ? NaN : 0;
  const [[x0, y0], [x1, y1]] = plan.points.slice(after - 1);
  return y0 + ((y1 - y0) * (contacts - x0)) / (x1 - x0);
}

function breakEvenContacts() {
  if (read(cost) === plan.cost && read(gain) === plan.gain) return plan.contacts;
  const paying = plan.predicted.filter((score) => profit(1, score) >= 0);
  return Math.round((plan.customers * paying.length) / plan.predicted.length);
}

function show() {
  const responses = responsesAt(contacts);
  byId("contacts").value = Number.isNaN(contacts) ? "–" : fixed(contacts, 0);
  byId("responses").value = money(plan.has_amounts ? responses : Math.round(responses));
  byId("spent").value = money(read(cost) * contacts);
  byId("profit").value = money(profit(contacts, responses));
  byId("break-even").disabled = Number.isNaN(profit(0, 0));
  byId("hint").hidden = !Number.isNaN(profit(contacts, 0));
  plan.deciles.forEach(([contacts, responses], i) => {
    deciles.rows[i + 1].lastElementChild.textContent = money(profit(contacts, responses ?? NaN));
  });
}

function moveTo(newContacts) {
  contacts = newContacts;
  depth.value = slider.value = Number(((100 * contacts) / plan.customers).toFixed(1));
  show();
}

const deciles = byId("deciles").querySelector("table");
if (plan.cost === null) {
  deciles.rows[0].append(Object.assign(document.createElement("th"), { scope: "col", textContent: "Profit" }));
  for (const row of deciles.tBodies[0].rows) row.insertCell();
}
cost.value = plan.cost ?? "";
gain.value = plan.gain ?? "";
cost.oninput = gain.oninput = show;
slider.oninput = () => moveTo(Math.round((plan.customers * slider.value) / 100));
depth.oninput = () => {
  contacts = Math.round((plan.customers * read(depth)) / 100);
  slider.value = depth.value;
  show();
};
byId("break-even").onclick = () => moveTo(breakEvenContacts());
moveTo(contacts);
byId("planner").hidden = false;
