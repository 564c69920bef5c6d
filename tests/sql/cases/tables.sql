# FINAL [clickhouse]
select id from d.t final
-- id: d.t.id
-- tables d.t

# FINAL after an alias, with SAMPLE [clickhouse]
select id from d.t as x final sample 0.1
-- id: d.t.id
-- tables d.t

# remote, with a bare name [clickhouse]
select id from remote('host:9000', d.t)
-- id: d.t.id
-- tables d.t

# remote, with a user and a password [clickhouse]
select id from remoteSecure('host', 'd', 't', 'me', 'hush')
-- id: d.t.id
-- tables d.t

# remote, with one string [clickhouse]
select id from remote('host', 'd.t', 'me', 'hush')
-- id: d.t.id
-- tables d.t

# cluster [clickhouse]
select id from cluster('c', d, t)
-- id: d.t.id
-- tables d.t

# a view on a cluster [clickhouse]
select id from clusterAllReplicas('c', view(select id from d.t))
-- id: d.t.id
-- tables d.t

# a dictionary as a table [clickhouse]
select id from dictionary('d.t')
-- id: d.t.id
-- tables d.t

# merge of one table [clickhouse]
select id from merge(d, '^t$')
-- id: d.t.id
-- tables d.t

# AT [snowflake]
select id from d.t at(offset => -60)
-- id: d.t.id
-- tables d.t

# CHANGES [snowflake]
select id from d.t changes(information => default) at(offset => -60)
-- id: d.t.id
-- tables d.t

# IDENTIFIER [snowflake, databricks]
select id from identifier('d.t')
-- id: d.t.id
-- tables d.t

# IDENTIFIER of joined strings [databricks]
select id from identifier('d' || '.t')
-- id: d.t.id
-- tables d.t

# IDENTIFIER for a schema [snowflake]
select id from identifier('d').t
-- id: d.t.id
-- tables d.t

# TO_QUERY [snowflake]
select id from table(to_query('select id from d.t'))
-- id: d.t.id
-- tables d.t

# a partition decorator [bigquery]
select id from `d.t$20240101`
-- id: d.t.id
-- tables d.t

# a snapshot decorator [bigquery]
select id from `d.t@-3600000`
-- id: d.t.id
-- tables d.t

# SYSTEM_TIME [bigquery, mssql]
select id from d.t for system_time as of '2024-01-01'
-- id: d.t.id
-- tables d.t

# VERSION AS OF [databricks, fabricspark, glue]
select id from d.t version as of 1
-- id: d.t.id
-- tables d.t

# a version after the name [databricks]
select id from d.`t@v1`
-- id: d.t.id
-- tables d.t

# STREAM [databricks]
select id from stream d.t
-- id: d.t.id
-- tables d.t

# STREAM with parentheses [databricks]
select id from stream(d.t) x
-- id: d.t.id
-- tables d.t

# read options [spark]
select id from d.t with ('split-size' = 5)
-- id: d.t.id
-- tables d.t

# a TABLE query [databricks, postgres]
select id from (table d.t) x
-- id: d.t.id
-- tables d.t

# Hudi's changes [spark]
select id from hudi_table_changes('d.t', 'latest_state', 'earliest')
-- id: d.t.id
-- tables d.t

# ONLY [postgres]
select id from only d.t
-- id: d.t.id
-- tables d.t

# ONLY with parentheses [oracle, postgres]
select id from only (d.t)
-- id: d.t.id
-- tables d.t

# CONTAINERS [oracle]
select id from containers(d.t)
-- id: d.t.id
-- tables d.t

# flashback versions [oracle]
select id from d.t versions between scn 1 and 2
-- id: d.t.id
-- tables d.t

# a hint [sqlserver, fabric, synapse]
select id from d.t with (nolock)
-- id: d.t.id
-- tables d.t

# query_table [duckdb]
select id from query_table('d.t')
-- id: d.t.id
-- tables d.t

# query [duckdb]
select id from query('select id from d.t')
-- id: d.t.id
-- tables d.t

# TABLET [starrocks]
select id from d.t tablet(1)
-- id: d.t.id
-- tables d.t

# FOR TIME AS OF [doris]
select id from d.t for time as of '2024-01-01'
-- id: d.t.id
-- tables d.t

# an incremental read [doris]
select id from d.t@incr('a' = 'b')
-- id: d.t.id
-- tables d.t

# a branch [dremio]
select id from d.t at branch main
-- id: d.t.id
-- tables d.t

# VALIDTIME [teradata]
select id from d.t for validtime as of date '2024-01-01'
-- id: d.t.id
-- tables d.t

# AS OF [materialize]
select id from d.t as of 5
-- id: d.t.id
-- tables d.t

# AS OF SYSTEM TIME [cockroachdb]
select id from d.t as of system time '-1s'
-- id: d.t.id
-- tables d.t

# an isolation level [ibmdb2]
select id from d.t with ur
-- id: d.t.id
-- tables d.t

# LOCKING [teradata]
locking row for access select id from d.t
-- id: d.t.id
-- tables d.t

# AT EPOCH [vertica]
at epoch latest select id from d.t
-- id: d.t.id
-- tables d.t

# FINAL on both sides of a join [clickhouse]
select x.a, y.c, id from t x final left join u y final using id
-- a: t.a
-- c: u.c
-- id: t.id u.id

# a join hint [starrocks, doris]
select a, c from t join [broadcast] u on t.id = u.id
-- a: t.a
-- c: u.c

# a subquery picks the time [bigquery]
select id from t for system_time as of (select max(c) from u)
-- id: t.id
-- tables t u

# an Iceberg branch [spark]
select id from ice.d.t.branch_audit
-- id: ice.d.t.id

# an Iceberg metadata table [spark]
select snapshot_id from ice.d.t.snapshots
-- snapshot_id:
-- tables ice.d.t

# a table that is only named like one [spark]
select p from ice.d.snapshots
-- p: ice.d.snapshots.p

# a metadata table [trino, athena]
select snapshot_id from d."t$snapshots"
-- snapshot_id:
-- tables d.t

# dictGet [clickhouse]
select dictGet('d.u', 'c', id) as x, dictGetOrDefault(u, ('c', 'd'), id, a) as y from t
-- x: d.u.c t.id
-- y: t.a t.id u.c u.d

# dictHas and IN read tables in a filter [clickhouse]
select a from t where dictHas('d.u', id) and id global in d.v and b in a
-- a: t.a
-- tables d.u d.v t

# a part of a tuple [clickhouse]
select a.1 as x from t
-- x: t.a

# APPLY [clickhouse]
select * apply(sum) from v
-- sum(id): v.id
-- sum(e): v.e

# WITH holds in subqueries [clickhouse]
with a + 1 as k, (select max(c) from u) as m select * from (select k, m from t)
-- k: t.a
-- m: u.c

# a column by IDENTIFIER [snowflake, databricks]
select identifier('a') as x from t
-- x: t.a

# a path of five parts [bigquery]
select `p.d.t`.a.f from `p.d.t`
-- f: p.d.t.a

# APPENDS [bigquery]
select * from appends(table my-project-1.d.v, null, null)
-- id: my-project-1.d.v.id
-- e: my-project-1.d.v.e
-- _CHANGE_TYPE:
-- _CHANGE_TIMESTAMP:

# CHANGES of unknown columns [bigquery]
select p, _change_type from changes(table `d.w`, null, null)
-- p: d.w.p
-- _change_type:

# table_changes [databricks]
select id, _commit_version from table_changes('d.t', 1)
-- id: d.t.id
-- _commit_version:

# Trino's table_changes [trino]
select id from table(system.table_changes(schema_name => 'd', table_name => 't'))
-- id: d.t.id
-- tables d.t

# CHANGETABLE [mssql]
select c.id, c.sys_change_version from changetable(changes d.t, 0) c
-- id: d.t.id
-- sys_change_version:
-- ? sys_change_version: changetable makes it, or the table's primary key decides

# ML.PREDICT [bigquery]
select id, predicted_e from ml.predict(model d.m, table d.t)
-- id: d.t.id
-- predicted_e:
-- tables d.t
-- ? predicted_e: a model computes it in ml.predict

# ML.PREDICT over unknown columns [bigquery]
select p, predicted_e from ml.predict(model d.m, table d.w)
-- p: d.w.p
-- predicted_e:
-- ? predicted_e: a model computes it in ml.predict

# a star over a model's output [bigquery]
select * from ml.explain_predict(model `d.m`, (select a + b as x from t))
-- x: t.a t.b
-- tables t
-- partial
-- ? *: a model computes it in ml.explain_predict

# a model that passes nothing through [bigquery]
select recall from ml.evaluate(model d.m, table d.t)
-- recall:
-- tables d.t
-- ? recall: it comes from the table function ml.evaluate, whose workings are not known

# a model with no table [bigquery]
select p from ml.forecast(model d.m, struct(3 as horizon))
-- p:
-- tables
-- ? p: it comes from the table function ml.forecast, whose workings are not known

# GAP_FILL [bigquery]
select * from gap_fill(table t, ts_column => 'a', bucket_width => interval 1 day, value_columns => [('b', 'locf')])
-- a: t.a
-- b: t.b

# VECTOR_SEARCH [bigquery]
select base.id, query.d, distance from vector_search(table t, 'a', table u, query_column_to_search => 'c')
-- id: t.id
-- d: u.d
-- distance: t.a u.c

# RANGE_SESSIONIZE [bigquery]
select id, session_range from range_sessionize(table t, 'a', ['id'])
-- id: t.id
-- session_range: t.a

# a time window [risingwave]
select id, window_start from tumble(t, a, interval '1' minute)
-- id: t.id
-- window_start: t.a

# a time window with a descriptor [flink]
select id, window_end from table(hop(table t, descriptor(a), interval '1' minute))
-- id: t.id
-- window_end: t.a

# exclude_columns [trino]
select * from table(exclude_columns(input => table(t), columns => descriptor(a)))
-- id: t.id
-- b: t.b

# a query passed to a connector [trino]
select a from table(pg.system.query(query => 'select a from d.t'))
-- a: pg.d.t.a

# OPENQUERY [mssql]
select x from openquery(far, 'select a as x from shop.dbo.t')
-- x: far.shop.dbo.t.a

# crosstab [postgres]
select * from crosstab('select id, a, b from t') as x(id int, p int, q int)
-- id: t.id
-- p: t.a t.b
-- q: t.a t.b

# ROWS FROM [postgres]
select p from t, rows from (unnest(t.a), json_each(t.b)) x(p, q, r)
-- p: t.a t.b

# OPENJSON's columns [mssql]
select j.* from t cross apply openjson(t.a) with (p int '$.p') j
-- p: t.a

# XML methods [mssql]
select n.c.value('.', 'int') as x, b.value('.', 'int') as y from t cross apply t.a.nodes('/r') n(c)
-- x: t.a
-- y: t.b

# a semantic view [snowflake]
select * from semantic_view(w metrics o.p dimensions c.q)
-- p: w.p
-- q: w.q

# AT and UNPIVOT over SUPER [redshift]
select x, i, k from t y, y.a as x at i, unpivot y.b as z at k
-- x: t.a
-- i: t.a
-- k: t.b

# TRANSFORM [hive]
select transform(a, b) using 'cat' as (x, y) from t
-- x: t.a t.b
-- y: t.a t.b

# inline [spark]
select p from (select inline(a) from t)
-- p: t.a

# a name given in a pipe [bigquery]
from t |> aggregate sum(a) as x group by id |> as s |> join u on s.id = u.id |> select s.x, c
-- x: t.a
-- c: u.c
