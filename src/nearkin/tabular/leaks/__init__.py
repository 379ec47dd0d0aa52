"""Finding the columns that give the outcome away, from the table alone, and telling the user of them."""
