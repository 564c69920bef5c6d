import pytest

from lineferry._util.masking import without_logins, without_secrets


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
