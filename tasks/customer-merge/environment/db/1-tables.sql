CREATE TABLE customers (
    id integer PRIMARY KEY,
    email text,
    phone text,
    created timestamp NOT NULL,
    referred_by integer REFERENCES customers ON DELETE SET NULL
);
CREATE TABLE orders (
    id integer PRIMARY KEY,
    customer_id integer NOT NULL REFERENCES customers ON DELETE CASCADE,
    gift_for integer REFERENCES customers ON DELETE SET NULL,
    cents integer NOT NULL
);
CREATE TABLE subscriptions (
    customer_id integer NOT NULL REFERENCES customers ON DELETE CASCADE,
    list text NOT NULL,
    since date NOT NULL,
    PRIMARY KEY (customer_id, list)
);
