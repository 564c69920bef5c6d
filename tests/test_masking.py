import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lineferry._util.masking import (
    masked,
    masked_document,
    masked_json,
    masked_name,
    masked_sql,
    may_hold_a_secret,
    without_logins,
    without_secrets,
)
from lineferry.sql import script_lineage


def test_secrets_are_hidden_as_whole_words_and_the_longest_first():
    text = "login etl_user with etl_user-pw refused for table etl_users"
    hidden = without_secrets(text, ["etl_user", None, "", "etl_user-pw"])
    assert hidden == "login *** with *** refused for table etl_users"


@pytest.mark.parametrize(
    ("text", "bare"),
    [
        ("postgres://me:p@ss@host:5432/db", "postgres://host:5432/db"),
        ("postgres://me:two words@host/db", "postgres://host/db"),
        ("https://token@github.com/shop/dbt", "https://github.com/shop/dbt"),
        ("http://host:80 is down; tell ops@example.com", None),
        ("s3://lake/users/a@b.csv", None),
        ("abfss://raw@acme.dfs.core.windows.net/in", None),
    ],
)
def test_a_login_is_taken_out_of_a_uri_and_nothing_else_is(text, bare):
    assert without_logins(text) == (bare or text)


SECRET = "Hunter2x"
IN_SQL = [
    "select * from dblink('host=db password=Hunter2x', 'select 1') as t(a int)",
    "select * from dblink('host=db password=''Hunter2x b''', 'select 1') as t(a int)",
    "copy t from 's3://lake/a' credentials as 'aws_secret_access_key=Hunter2x'",
    "copy t from 's3://lake/a' access_key_id 'Hunter2x' secret_access_key 'Hunter2x'",
    "unload ('select a from t where token = ''Hunter2x''') to 's3://lake/a' credentials 'Hunter2x'",
    "copy into t from 's3://lake/a' credentials = (aws_secret_key = 'Hunter2x')",
    'create user etl with PASSWORD "Hunter2x"',
    "create login etl with password = N'Hunter2x'",
    "create user etl identified by 'Hunter2x'",
    "create user etl identified with caching_sha2_password by 'it''s Hunter2x'",
    "create table t (a int) with ('password' = 'Hunter2x')",
    "select * from read_csv('https://acme.blob.core.windows.net/a.csv?sv=1&sig=Hunter2x%3D')",
    "select * from read_csv('https://lake.s3.amazonaws.com/a?X-Amz-Signature=Hunter2x')",
    "select * from read_csv('s3://AKIA:Hunter2x/b+c@lake/a.csv')",
    "select http_get('https://api', 'Authorization: Bearer Hunter2x') from t",
    """select fetch('{"api_key": "Hunter2x"}') from t""",
    r"select 'it\'s', fetch('Server=db;Pwd={a;Hunter2x}') from t",
    r"select 'C:\', fetch('password=Hunter2x') from t",
    "select a -- don't use password=Hunter2x\nfrom t /* token: Hunter2x*/",
    "select a # don't\nfrom t where api_key = 'Hunter2x'",
    "do $$ begin perform dblink('password=Hunter2x'); end $$",
    'select * from mysql("mysql://etl:Hunter2x@db/shop")',
]
HARMLESS = [
    "select 'https://app/reset?token=' || code from resets union all select 'none' from users",
    "select a.token from t a join u b on a.token=b.token and a.password = b.password",
    "select 'password', 'x', 'token' as kind, 'secret' || 'y' from t",
    """select password "Pwd", token as "Token", a "token=b" from t where secret = "b" """,
    "select token_type = 'bearer', token_address = '0x1', secret_name = 'etl' from t",
    "select * from read_parquet('s3://lake/token=eth/a.parquet')",
    "unload ('select a from t join u on t.token=u.token') to 's3://lake/a'",
    r"select 'it\'s', t.token=u.token, 'it\'s' from t, u",
    "select [it's], t.token=u.token, [it's too] from t, u",
    "select a -- it's\nfrom t join u on t.token=u.token -- it's",
    "select a // it's\nfrom t join u on t.token=u.token // it's",
    "insert into token \"t\" select 'bearer bonds', 'http://host:80/a@b' from t",
]


@pytest.mark.parametrize("sql", IN_SQL)
def test_a_secret_in_sql_is_hidden_there_and_where_an_error_quotes_it(sql):
    for mask, text in ((masked_sql, sql), (masked, f"Database Error: in {sql} at line 1")):
        assert SECRET not in mask(text)
        assert mask(mask(text)) == mask(text)
    assert SECRET.encode() not in masked_json(json.dumps({"query": sql}).encode())


@pytest.mark.parametrize("sql", HARMLESS)
def test_sql_without_a_secret_is_left_alone(sql):
    assert masked_sql(sql) == sql


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        ("401 for Bearer eyJhb.GciO.iJ9.", "401 for Bearer ***."),
        ("PGPASSWORD=abc psql --password abc -h db", "PGPASSWORD=*** psql --password *** -h db"),
        ("{'secret_key': 'a b', 'user': 'etl'}", "{'secret_key': '***', 'user': 'etl'}"),
        ("login (password: abc) refused", "login (password: ***) refused"),
        ("CREATE USER a IDENTIFIED BY abc;", "CREATE USER a IDENTIFIED BY ***;"),
        ("-----BEGIN RSA PRIVATE KEY-----\nabc\n---", "-----BEGIN RSA PRIVATE KEY-----***---"),
        ("Token: the session of a user, identified by id. The bearer pays.", None),
        ("token_count=5, password_changed_at=2026, secretary=Ann, design=flat", None),
        ("invalid_token = 0 where a.token = b.token", None),
    ],
)
def test_prose_loses_its_secrets_and_nothing_else(text, safe):
    assert masked(text) == (safe or text)


def test_a_name_loses_only_what_a_uri_gives_away():
    assert masked_name("/v1/orders?page=2&api_key=abc") == "/v1/orders?page=2&api_key=***"
    assert masked_name("lake/token=eth/password: none") == "lake/token=eth/password: none"


def test_a_urn_keeps_its_shape():
    urn = "urn:li:dataset:(urn:li:dataPlatform:http,api/orders?token={},PROD)"
    assert masked_document({"inputs": [urn.format("abc")]}) == {"inputs": [urn.format("***")]}


def test_an_apostrophe_in_a_checks_name_does_not_hide_the_secret_in_its_query():
    text = """checks for token:
      - failed rows:
          name: Ann's check
          fail query: |
            select * from dblink('password={}', 'select 1') a join b on a.token=b.token
    """
    assert masked_document(text.format(SECRET), "definition") == text.format("***")


@pytest.mark.parametrize(
    "text", ["Copy with password=Hunter2x", "Select rows of mysql://a:Hunter2x@db"]
)
def test_a_sentence_that_opens_like_sql_is_still_masked(text):
    assert SECRET not in masked_document(text, "note")


def test_long_runs_of_what_the_patterns_begin_with_are_masked_too():
    for piece in ("/* a */ ", "password", "token = ", "://a:", "'", "$a", "?token", "(", "# '"):
        assert SECRET not in str(masked_document([piece * 2000 + f" password={SECRET}"]))


def lineage_of(sql, platform):
    """Without the secrets in its locations, which naming leaves out too."""
    lineage = script_lineage(sql, platform=platform)
    flows = repr((lineage.flows, lineage.reads, len(lineage.problems)))
    return re.sub(r"(?<=://)[^@']*@|\?[^']*", "", flows)


PIECES = st.sampled_from(
    [
        *("token", "password", "secret", "api_key", "credentials", "Bearer ", "identified by "),
        *("=", " = ", ": ", " ", "?", "&", ";", "sig=", "https://app/", "me:", "@", "x1", "\n"),
        *("''", '"', "--", "/*", "*/", "#", "$$", "[", "]", "(", ")", "select "),
    ]
)
LITERALS = st.lists(PIECES, max_size=6).map(lambda pieces: f"'{''.join(pieces)}'")
COLUMNS = st.sampled_from(["token", "password", "t.secret", '"token"', '"api_key=a"', "b"])
TERMS = LITERALS | COLUMNS
COMMENTS = st.sampled_from(["", "-- it's a token=\n", "/* password=' */", "/* token=x*/"])
SELECTS = st.builds(
    "select {} {} {} {} {} from {} t where {}={}".format,
    TERMS,
    st.sampled_from(["||", "=", ","]),
    TERMS,
    st.sampled_from(["as c", '"Token"', "as password"]),
    COMMENTS,
    st.sampled_from(["resets", "token", "db.secret"]),
    TERMS,
    TERMS,
)


@settings(max_examples=300)
@given(
    st.lists(SELECTS, min_size=1, max_size=3),
    st.sampled_from(["postgres", "snowflake", "redshift", "duckdb"]),
    st.booleans(),
)
def test_masking_never_changes_lineage(selects, platform, is_nested):
    sql = " union all ".join(selects)
    if is_nested and platform == "redshift":
        sql = "unload ('{}') to 's3://lake/a' credentials 'x'".format(sql.replace("'", "''"))
    else:
        sql = f"create table made as {sql}"
    safe = masked_sql(sql)
    assert lineage_of(safe, platform) == lineage_of(sql, platform)
    assert masked_sql(safe) == safe


@pytest.mark.parametrize("platform", ["postgres", "redshift", "snowflake", "bigquery", "mysql"])
def test_nor_does_it_in_the_statements_above(platform):
    understood = [sql for sql in IN_SQL if not script_lineage(sql, platform=platform).problems]
    assert understood
    for sql in understood:
        assert lineage_of(masked_sql(sql), platform) == lineage_of(sql, platform), sql


@given(
    st.text(st.characters() | st.just("\ud800")),
    st.integers(0, 200),
    st.sampled_from(["pwd=x", "TOKEN=x", "apiKey: x", "Authorization: Basic x", "sig=x"]),
    st.integers(0, 200),
)
def test_a_secret_is_noticed_wherever_it_lies(text, before, secret, after):
    """The search reads many bytes at a time, in other ways near a text's ends."""
    assert may_hold_a_secret(f"{text}{'. ' * before}{secret}{' ' * after}")
    assert not may_hold_a_secret(f"{'. ' * before}\ud800{' ' * after}")
