"""A report's charts. Each is a function from the plain data that it shows to a `Chart`."""
