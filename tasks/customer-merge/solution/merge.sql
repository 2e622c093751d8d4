CREATE TEMPORARY TABLE merges AS
SELECT * FROM (
    SELECT first_value(id) OVER (PARTITION BY lower(trim(email)) ORDER BY created, id) AS kept_id, id AS removed_id
    FROM customers WHERE trim(email) <> ''
) AS groups WHERE kept_id <> removed_id;

UPDATE customers AS kept SET phone = (
    SELECT phone FROM merges JOIN customers ON id = removed_id
    WHERE kept_id = kept.id AND phone IS NOT NULL ORDER BY created DESC LIMIT 1
) WHERE phone IS NULL;

UPDATE orders SET customer_id = kept_id FROM merges WHERE customer_id = removed_id;
UPDATE orders SET gift_for = kept_id FROM merges WHERE gift_for = removed_id;
UPDATE customers SET referred_by = nullif(kept_id, id) FROM merges WHERE referred_by = removed_id;

INSERT INTO subscriptions
SELECT kept_id, list, min(since) FROM subscriptions JOIN merges ON customer_id = removed_id GROUP BY 1, 2
ON CONFLICT (customer_id, list) DO UPDATE SET since = least(subscriptions.since, excluded.since);

DELETE FROM customers USING merges WHERE id = removed_id;
