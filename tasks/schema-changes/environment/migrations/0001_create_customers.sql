CREATE TABLE customers (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    emial TEXT NOT NULL,
    fax TEXT
);
