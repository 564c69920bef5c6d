# constants and counts are traced [postgres, snowflake, bigquery]
select 1 as x, count(*) as n, current_date as d, null as z from t
-- x:
-- n:
-- d:
-- z:

# so are generated rows [postgres, duckdb]
select g from generate_series(1, 3) s(g)
-- g:

# and system tables [postgres, snowflake, bigquery]
select table_name from information_schema.tables
-- table_name:

# and columns that no schema lists [databricks]
select _metadata.file_path as p from t
-- p:

# a gap that reaches no output is not reported [postgres, snowflake, bigquery]
select a from (select a, missing from t) x where missing > 1
-- a: t.a

# nor is a function that only filters [postgres]
select a from t join s.f(1) x on x.k = t.id
-- a: t.a

# a column that is traced in part [postgres, snowflake, bigquery]
select id, a + missing as x from t
-- id: t.id
-- x: t.a
-- unresolved missing
-- ? x: it is not known which table has the column missing

# a column that either table may have [postgres, snowflake, bigquery]
select p from w, z
-- p:
-- unresolved p
-- ? p: it is not known which table has the column p

# a star over unknown columns [postgres, snowflake, bigquery]
select 1 as x, * from d.w
-- x:
-- partial
-- ? *: the columns of d.w are not known

# a row of unknown columns [snowflake]
select object_construct(*) as x from w
-- x:
-- unresolved *
-- ? x: it is made of a row whose columns are not known

# a branch that lacks the column [postgres, snowflake, bigquery]
select id, a, b from t union all select * from v
-- id: t.id v.id
-- a: t.a v.e
-- b: t.b
-- ? b: its place in a branch of a UNION is not known

# the user's own table function [postgres, bigquery, mssql]
select p from s.f(1)
-- p:
-- ? p: it comes from the table function s.f, whose workings are not known

# one that takes a column [mssql]
select x.p from t cross apply dbo.f(t.a) x
-- p: t.a
-- ? p: it comes from the table function dbo.f, whose workings are not known

# one that takes a table [trino]
select p from table(f(input => table(t) partition by a))
-- p:
-- tables t
-- ? p: it comes from the table function f, whose workings are not known

# one that is named like a built-in one [postgres]
select p from s.changes('t')
-- p:
-- tables
-- ? p: it comes from the table function s.changes, whose workings are not known

# a table named by a variable [snowflake]
select p from identifier($name)
-- p:
-- tables
-- ? p: it comes from a table or column whose name is only known when the query runs

# a schema named by a parameter [clickhouse]
select id from {db:Identifier}.t
-- id:
-- tables
-- ? id: it comes from a table or column whose name is only known when the query runs

# a column named by a variable [snowflake]
select identifier($name) as x from t
-- x:
-- ? x: it comes from a table or column whose name is only known when the query runs

# a pattern of tables [clickhouse]
select p from merge(d, '^hits_')
-- p:
-- ? p: it comes from whichever tables match the pattern of merge

# a file [duckdb]
select p from read_csv('x.csv')
-- p:
-- ? p: it comes from a file

# a stage [snowflake]
select $1 as p from @s/x
-- p:
-- ? p: it comes from a file

# another database [postgres]
select * from dblink('password=hush', 'select a from t') as x(a int)
-- a:
-- tables
-- ? a: it comes from another database, through dblink

# a linked table without its database [mssql]
select a from openquery(far, 'select a from hr.t')
-- a:
-- tables
-- ? a: it comes from a table on far that is not named in full

# a quoted query that does not parse [duckdb]
select p from query('select (hush')
-- p:
-- ? p: it comes from a query in a string that cannot be parsed

# a statement in FROM [duckdb]
select min from (summarize t)
-- min:
-- tables t
-- ? min: it comes from SUMMARIZE, which is not understood

# a temporary table that nothing is seen to fill [snowflake]
create temp table x (p int); call fill(); select p from x
-- p:
-- ? p: what fills its temporary table is not known
-- ? *: line 1: CALL is not understood

# a gap passes through a temporary table [postgres]
create temp table x as select p from s.f(); select p from x
-- p:
-- ? p: it comes from the table function s.f, whose workings are not known

# a function that is built into another platform [postgres]
select p from dictionary('en')
-- p:
-- tables
-- ? p: it comes from the table function dictionary, whose workings are not known

# a function that only begins like a built-in one [postgres]
select p from generate_report(2024)
-- p:
-- ? p: it comes from the table function generate_report, whose workings are not known

# a built-in function's name in the user's schema [mssql]
select p from dbo.string_split('a', ',')
-- p:
-- ? p: it comes from the table function dbo.string_split, whose workings are not known

# a literal in the wrong quotes is not repeated [postgres]
select "password=hush" as x from t
-- x:
-- unresolved password=hush
-- ? x: it is not known which table has the column (an unusual name)

# an earlier statement that is not understood is reported [postgres]
frobnicate t; select a from t
-- a: t.a
-- ? *: line 1: FROBNICATE is not understood
