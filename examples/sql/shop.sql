CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, country TEXT, email TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers, total REAL);
CREATE TABLE salaries (role TEXT, amount REAL);

INSERT INTO customers VALUES
  (1, 'North Bakery', 'NO', 'north@example.com'),
  (2, 'South Books', 'PT', 'south@example.com');
INSERT INTO orders VALUES (1, 1, 120.0), (2, 1, 80.0), (3, 2, 45.5);
INSERT INTO salaries VALUES ('director', 90000);
