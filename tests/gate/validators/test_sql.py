import random
import sqlite3
from contextlib import closing
from typing import get_args

import pytest

from gatecell.config.base import Mistake
from gatecell.config.validators import Dialect
from tests.gate.validators.checking import Checked

COLUMNS = {"columns": {"users": ["id", "name"]}}


def sql(dialect, **more):
    return Checked(sql={"dialect": dialect, "tables": ["users", "orders"]} | more)


PORTABLE = [
    "select * from orders where total between 1 and 9 and note like 'a%' and id not in (1, 2);",
    "select u.name, count(*) n, round(avg(o.total), 2) from users u left join orders o"
    " on o.user_id = u.id group by u.name having sum(o.total) > 1 order by n desc",
    "select name, sum(total) as spent from users join orders on user_id = users.id group by name",
    "with big as (select user_id, total from orders where total > 2),"
    " top_ as (select user_id, max(total) m from big group by user_id)"
    " select u.name, t.m from top_ t join users u on u.id = t.user_id",
    "select id, rank() over (partition by user_id order by total desc), lag(total) over"
    " (order by id), sum(total) over (order by id rows between 1 preceding and current row)"
    " from orders",
    "select case when total > 5 then 'big' else 'a small one' end, coalesce(note, ''),"
    " nullif(total, 0), cast(total as int), abs(-total) % 2 from orders",
    "select upper(name), lower(trim(name)), replace(name, 'a', 'b'), substring(name, 1, 2)"
    " from users -- a comment",
    "select name from users u where exists (select * from orders o where o.user_id = u.id)",
    "select id from users union all select user_id from orders order by id",
    "select count(distinct user_id), (select max(id) from users) from orders",
    "select upper(name) as shout, count(*) from users group by shout",
    "select * from (select id, name from users) as known",
]
NATIVE = {
    "sqlite": "strftime('%Y', day), date(day, '+1 day'), julianday('now'), group_concat(note, '-'),"
    " iif(total, 1, 2), instr(note, 'a'), printf('%d', id), ifnull(note, '') || 'a', total(id),"
    " datetime('now'), json_extract('{}', '$.a'), length(note)",
    "postgres": "date_trunc('month', day), extract(year from day), now() - interval '7 days',"
    " to_char(day, 'YYYY-MM'), total::numeric(9, 2), string_agg(note, ',' order by id), age(day),"
    " percentile_cont(0.5) within group (order by total), count(*) filter (where note ilike 'a'),"
    " data ->> 'a', data -> 'b' -> 0, id = any(array[1]), split_part(note, ',', 1), note ~* 'a',"
    " day at time zone 'UTC', date_part('dow', day), position('a' in note), bool_or(true), $1,"
    " id <> all(array[1]), to_tsvector(note) @@ plainto_tsquery('a'), jsonb_pretty(data)",
    "mysql": "date_format(day, '%Y-%m'), date_sub(curdate(), interval 7 day), year(day), now(),"
    " datediff(now(), day), group_concat(distinct note separator ','), if(total, 1, 2), `note`,"
    " timestampdiff(hour, day, now()), data ->> '$.a', str_to_date(note, '%Y'), locate('a', note)",
    "duckdb": "date_trunc('month', day), strftime(day, '%Y'), date_diff('day', day, current_date),"
    " median(total), quantile_cont(total, 0.9), list(note), arg_max(id, total),"
    " try_cast(id as int),"
    " regexp_matches(note, 'a'), day + interval 1 day, [1, 2], string_split(note, ',')[1]",
    "bigquery": "date_trunc(day, month), format_date('%Y', day), safe_divide(1, total),"
    " countif(true), safe.parse_date('%Y', note),"
    " date_sub(current_date(), interval 7 day), approx_quantiles(total, 4)[offset(2)],"
    " regexp_extract(note, r'a+'), safe_cast(id as string), timestamp_diff(day, day, hour)",
    "snowflake": "dateadd(day, -7, current_date()), datediff('day', day, day), iff(true, 1, 2),"
    " listagg(note, ',') within group (order by id), data:a.b::string, to_date(note), div0(1, id)",
    "redshift": "dateadd(day, 1, getdate()), date_trunc('week', day), nvl(note, ''), median(total)",
    "trino": "date_add('day', 1, day), date_format(day, '%Y'),"
    " approx_distinct(id), strpos(note, 'a')",
    "tsql": "dateadd(day, -7, getdate()), datepart(year, [day]), isnull(note, N'a'), len(note),"
    " convert(varchar(10), day, 120), format(day, 'yyyy-MM'), datediff(day, day, getdate())",
}


@pytest.mark.parametrize("dialect", get_args(Dialect))
def test_ordinary_analytical_queries_pass(dialect):
    for check in (sql(dialect), sql(dialect, **COLUMNS)):
        for query in [*PORTABLE, f"select {NATIVE[dialect]} from orders"]:
            assert "1000" in check.passed(query)


@pytest.mark.parametrize(
    ("dialect", "query", "checked"),
    [
        ("sqlite", "select id from users", "SELECT id FROM users LIMIT 9"),
        ("sqlite", "select id from users limit 3", "SELECT id FROM users LIMIT 3"),
        ("sqlite", "select 1 from users, orders", "SELECT 1 FROM users, orders LIMIT 9"),
        ("mysql", "select 1 /*! , sleep(1) */ limit 2, 99", "SELECT 1 LIMIT 9 OFFSET 2"),
        ("postgres", "(select 1 union select 2)", "SELECT 1 UNION SELECT 2 LIMIT 9"),
        ("postgres", "select 1 fetch first 99 rows only", "SELECT 1 FETCH FIRST 9 ROWS ONLY"),
        ("postgres", "select 1 limit all", "SELECT 1 LIMIT 9"),
        ("tsql", "select top 99 id from users", "SELECT TOP 9 id FROM users"),
    ],
)
def test_the_tool_gets_the_statement_as_checked_and_capped(dialect, query, checked):
    assert sql(dialect, max_rows=9).passed(query) == checked


REFUSED = {
    "postgres": {
        "exactly one": ["select 1; select 2", ""],
        "kind of statement": ["delete from users", "explain analyze select 1", "set role a"],
        "does not parse": ["select from where", "select 'a", "select " + "not " * 2000 + "a"],
        "inside another": ["with d as (delete from orders returning id) select * from d"],
        "SQL that is not allowed": [
            *("select 1 into t", "select 1 from orders for update", "select 'a'::regclass"),
            *("select (1).pg_sleep", "select 1 operator(a.+) 2", "select E'\\\\'"),
        ],
        "function that is not": [
            *(
                "select pg_sleep(1)",
                "select nextval('s')",
                "select a.lower('a')",
                "select version()",
            ),
            *("select * from pg_ls_dir('.')", 'select "Total"(1)', "select 1 order by setval(1)"),
        ],
        "could be a call": ["select f.pg_sleep from unnest(array[1]) f(x)"],
        "table that is not": [
            *("select 1 from secrets", "select 1 from a.users", 'select 1 from "Users"'),
            "select 1 from orders where id in (select 1 union select 1 from secrets)",
            "with secrets as (select * from secrets) select 1",
            "with a as (select * from secrets), secrets as (select 1) select 1",
            "with recursive secrets as (select * from secrets union select 1) select 1",
            "select 1 from (with secrets as (select 1) select 1) a, secrets",
            "(with secrets as (select 1) select 1) union select 1 from secrets",
        ],
        "name of a table": ["with users as (select 1) select * from users"],
        "plain number": [
            "select 1 limit (select 9999)",
            "select 1 limit -1",
            "select 1 limit null",
        ],
        "olumn": [
            *("select * from users", "select u.* from users u", "select ssn from users"),
            *("select u from users u", "select to_json(users) from users"),
            *("select count(u.*) from users u", "select id as ssn from users where ssn = 'a'"),
            *("select name from users u(a, b, name)", "select 1 from users natural join orders"),
            *("select 1 from users join orders using (ssn)", "select id from users order by ssn"),
            *("select j.ssn from (users cross join orders) j", "select a.users.ssn from users"),
            "select id as ssn from users order by ssn || ''",
            "select (select u.ssn from orders u) from users u",
            *("select (select ssn) from users", "select date_bin(id, id, ssn) from users"),
            "select exists (select * from users group by 1, 2, 3 having count(*) > 1)",
            "select x from users, unnest(ssn) x",
        ],
        "too involved": [
            "select " + "struct(" * 23 + "1" + ")" * 23,
            "select 1 from a" + " join a" * 40,
        ],
        "limit of": ["select " + "(" * 30 + "1" + ")" * 30, "select " + "1," * 2000 + "1"],
        "chains": ["select " + "a + " * 300 + "a"],
    },
    "mysql": {"": ["select @a := 1", "select load_file('a')", "select 1 into outfile 'a'"]},
    "bigquery": {"not allowed": ["select safe.session_user()", "select safe.a(1)"]},
    "sqlite": {"": ["select 1 in secrets", "select load_extension('a')", "pragma a", "attach a"]},
    "duckdb": {"": ["from 'a.csv'", "from read_csv('a')", "from users", "select #3 from users"]},
    "tsql": {"": ["select top 50 percent 1", "select 1 from orders with (tablockx)", "exec a"]},
    "snowflake": {
        "": ["select s.nextval", "select $3 from users", "select * from identifier('a')"]
    },
}


@pytest.mark.parametrize(
    ("dialect", "query", "cause"),
    [
        (dialect, query, cause)
        for dialect, causes in REFUSED.items()
        for cause, queries in causes.items()
        for query in queries
    ],
    ids=lambda text: text[:50],
)
def test_anything_else_is_refused(dialect, query, cause):
    assert cause in sql(dialect, **COLUMNS).refused(query)


def test_a_long_report_is_within_the_limits():
    month = (
        "round(coalesce(sum(case when extract(month from day) = {0} then total end), 0), 2) m{0}"
    )
    query = f"select user_id, {', '.join(map(month.format, range(60)))} from orders group by 1"
    assert sql("postgres").passed(query).count("COALESCE") == 60


def test_a_bare_name_is_tied_to_the_table_that_may_have_it():
    checked = sql("postgres", **COLUMNS).passed("select ssn from users, orders")
    assert checked == "SELECT orders.ssn FROM users, orders LIMIT 1000"


def test_an_alias_cannot_stand_for_a_hidden_struct():
    checked = sql("duckdb", **COLUMNS).passed("select home.zip from users, (select 1) home")
    assert checked.startswith("SELECT _t_home.zip FROM")


def test_changes_are_held_to_the_same_lists():
    check = sql("postgres", statements=["insert", "update"], **COLUMNS)
    assert check.passed("insert into users (id, name) values (1, 'a') returning id")
    assert check.passed("update orders set total = 1 where user_id in (select id from users)")
    assert check.passed(
        "insert into users (id) values (1) on conflict (id) do update set name = 'a'"
    )
    for query in (
        *("insert into users values (1)", "insert into users (ssn) values (1)", "select 1"),
        *("update users set ssn = 1", "update users set name = ssn", "delete from orders"),
        "update orders set total = 1 returning id",
        "insert into users (id) values (1) returning *",
        "with secrets as (select 1) update secrets set a = 1",
    ):
        assert check.refused(query)
    upsert = "insert into orders (id) values (1) on conflict (id) do update set total = 1"
    assert "kind of statement" in sql("postgres", statements=["insert"]).refused(upsert)


def test_a_wildcard_covers_one_schema_and_no_catalogue_or_file():
    check = sql("duckdb", tables=["*", "sales.*"], functions=["sales.tax", "version"], **COLUMNS)
    assert check.passed("select sales.tax(1), version() from a, sales.b")
    for table in ("hr.a", "pg_class", "sqlite_master", "sales.csv", '"a.csv"', "sales.USERS"):
        assert check.refused(f"select * from {table}")


@pytest.mark.parametrize(
    "more",
    [
        {"tables": ["a b"]},
        {"columns": {"other": ["a"]}},
        {"columns": {"users": ["*"]}},
        {"functions": ["*"]},
    ],
)
def test_a_bad_name_is_a_mistake(more):
    with pytest.raises(Mistake) as caught:
        sql("sqlite", **more)
    assert caught.value.place[:3] == ("a", "sql", *more)


@pytest.fixture
def database():
    with closing(sqlite3.connect(":memory:", cached_statements=0)) as connection:
        connection.executescript(
            "create table users (id, name, ssn); create table secrets (id, ssn);"
            "create table orders (id, user_id, total, note, day);"
            "insert into users values (1, 'ann', 'x'), (2, 'bo', 'y'), (3, 'cy', 'z');"
            "insert into orders values (1, 1, 3, 'a', '2024-01-02'), (2, 1, 8, null, '2024-03-04');"
        )
        yield connection


def test_a_checked_query_gives_the_same_rows(database):
    counting = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 4)"
    numbers = "select cast('3' as numeric) / 2, mod(7.5, 2)"
    for query in [*PORTABLE, counting + " select * from n", numbers]:
        checked = sql("sqlite", **COLUMNS).passed(query)
        assert database.execute(checked).fetchall() == database.execute(query).fetchall()


def random_query(seeded, depth=2):
    def pick(*choices):
        return seeded.choice(choices)

    def value():
        if depth and seeded.random() < 0.2:
            return f"({random_query(seeded, depth - 1)})"
        name = pick("id", "id", "id", "name", "ssn", "total", "1", '"SSN"', "'a''--'", "rowid")
        return pick(*[name] * 6, f"u.{name}", f"users.{name}", f"hex({name})", "1 in secrets")

    def source():
        if depth and seeded.random() < 0.2:
            return f"({random_query(seeded, depth - 1)}) {pick('u', 'c')}"
        return pick("users", "users", "[Users]", "orders", "orders", "secrets", "c") + pick(
            "", " u"
        )

    query = f"select {pick(value(), value(), value(), '*', 'u.*')}{pick('', '', ' as ssn')}"
    query += pick("", *[f" from {source()}"] * 4, f" from {source()}, {source()}")
    query += pick("", "", "", f" where {value()}", f" group by {value()}", f" order by {value()}")
    if depth and seeded.random() < 0.3:
        inner = random_query(seeded, depth - 1)
        name = pick("c", "secrets")
        return pick(f"with {name} as ({inner}) {query}", f"{query} union all {inner}")
    return query


def test_sqlite_touches_only_what_is_allowed(database):
    check, seeded = sql("sqlite", max_rows=2, **COLUMNS), random.Random(1)
    touched, ran = [], 0

    def watch(action, table, column, schema, _inner):
        if action == sqlite3.SQLITE_READ and (column or schema):
            touched.append((table.lower(), column))
        return sqlite3.SQLITE_OK

    database.set_authorizer(watch)
    for _ in range(2500):
        query = random_query(seeded)
        if (checked := check.passed_or_none(query)) is None:
            continue
        touched.clear()
        try:
            rows = database.execute(checked).fetchall()
        except sqlite3.OperationalError:
            continue
        ran += 1
        assert len(rows) <= 2, query
        for table, column in touched:
            assert table == "orders" or (table == "users" and column in ("id", "name", "")), query
    assert ran > 200
