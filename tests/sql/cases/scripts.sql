# a plain SELECT only reads
select count(*) from t where id not in (select id from u)
-- reads t u

# INSERT with a column list
insert into w (p, q) select a, b + 1 from t
-- w <= t
-- .p: t.a
-- .q: t.b
-- reads t

# INSERT by position
insert into v select a, b from t
-- v <= t
-- .id: t.a
-- .e: t.b

# INSERT by position into unknown columns
insert into w select a from t
-- w <= t

# INSERT BY NAME [duckdb]
insert into v by name select a as e from t
-- v <= t
-- .e: t.a

# INSERT of constants
insert into w (p) values (1)
-- w <=
-- .p:

# INSERT into partitions [spark, hive]
insert overwrite table t partition (a = 1, b) select c, d from u
-- t <= u
-- .id: u.c
-- .b: u.d

# a table is not its own source
insert into v select v.id, a from v, t
-- v <= t
-- .id:
-- .e: t.a
-- reads t v

# two writes make one flow
insert into v (e) select a from t;
insert into v (e) select c from u
-- v <= t u
-- .e: t.a u.c

# lasting tables stay apart
create table x as select a from t;
create view y as select * from x
-- x <= t
-- .a: t.a
-- y <= x
-- .a: x.a

# a view with a column list [postgres, snowflake]
create or replace view x (p) as with c as (select a from t) select * from c
-- x <= t
-- .p: t.a

# options that the parser lacks [postgres]
create table x odd options (1) as select a from t
-- x <= t
-- .a: t.a

# a clone [snowflake, bigquery]
create table x clone v
-- x <= v
-- .id: v.id
-- .e: v.e

# SELECT INTO [postgres, redshift, mssql]
select a into x from t
-- x <= t
-- .a: t.a

# UPDATE FROM
update t set a = c, b = (select max(e) from v) from u where t.id = u.id
-- t <= u v
-- .a: u.c
-- .b: v.e
-- reads u v

# UPDATE of several columns at once [postgres]
update t set (a, b) = (select d, c from u)
-- t <= u
-- .a: u.d
-- .b: u.c

# UPDATE through an alias [mssql]
update x set a = u.c from s.t x join u on x.id = u.id
-- s.t <= u
-- .a: u.c

# UPDATE with a join [mysql]
update t join u on t.id = u.id set t.a = u.c
-- t <= u
-- .a: u.c

# UPDATE of the joined table [mysql]
update t join u x on t.id = x.id set x.c = t.a
-- u <= t
-- .c: t.a

# DELETE with a subquery
delete from t where id in (select id from deleted)
-- t <= deleted
-- reads deleted

# DELETE USING [postgres, snowflake, redshift]
delete from t using u, v where t.id = u.id
-- t <= u v

# DELETE with a join [mysql, mssql]
delete x from t x join u on x.id = u.id
-- t <= u

# MERGE
merge into t using (select * from u) s on t.id = s.id
when matched and s.d = 0 then delete
when matched then update set a = s.c + t.b
when not matched then insert (id, b) values (id, d)
-- t <= u
-- .a: u.c
-- .id: u.id
-- .b: u.d

# MERGE with stars [databricks]
merge into v using w on v.id = w.id when matched then update set * when not matched then insert *
-- v <= w
-- .id: w.id
-- .e: w.e

# rows moved by a CTE [postgres]
with moved as (delete from v returning *) insert into w (p, q) select * from moved
-- v <=
-- w <= v
-- .p: v.id
-- .q: v.e

# INSERT ALL [snowflake]
insert all into v into w (p) values (b) select a, b from t
-- v <= t
-- .id: t.a
-- .e: t.b
-- w <= t
-- .p: t.b

# temporary tables collapse
create temp table x as select a + b as p from t;
create temp table y (q int);
insert into y select p from x;
insert into v (e) select q from y
-- v <= t
-- .e: t.a t.b
-- reads t

# a temporary copy of an unknown table
create temp table x as select * from w;
insert into v (e) select p from x
-- v <= w
-- .e: w.p

# a temporary name used twice
create temp table x as select a from t; insert into w (p) select a from x; drop table x;
create temp table x as select c from u; insert into z (p) select c from x
-- w <= t
-- .p: t.a
-- z <= u
-- .p: u.c

# hash marks a temporary table [mssql, redshift]
select a into #x from t;
insert into v (e) select a from #x
-- v <= t
-- .e: t.a

# a table created and dropped
create table s.x as select a from t;
insert into v (e) select a from s.x;
drop table if exists s.x
-- v <= t
-- .e: t.a
-- reads t

# a swap by renaming [postgres, redshift]
create table s.new as select a from t;
alter table s.x rename to old; alter table s.new rename to x; drop table s.old
-- s.x <= t
-- .a: t.a

# RENAME without TO [mysql]
create table x as select a from t; alter table x rename y; alter table y rename as z
-- z <= t
-- .a: t.a

# a dropped column gives its place to another [postgres]
create temp table x as select a, b from t; alter table x drop column a;
insert into y (b) select * from x
-- y <= t
-- .b: t.b

# a view as mysqldump writes it [mysql]
create algorithm=undefined definer=`root`@`localhost` sql security definer view x as select a from t
-- x <= t
-- .a: t.a

# a platform's own word before TABLE or VIEW [hana, oracle]
create column table x as (select a from t);
create or replace force editionable view y (k) as select c from u
-- x <= t
-- .a: t.a
-- y <= u
-- .k: u.c

# a query that CREATE only stores is no write [snowflake]
create task k as create table x as select a from t;
create function f() returns table (a int) as select a from t;
create stream s on table t
-- reads

# RENAME TABLE [mysql]
create table fresh like v; insert into fresh select a, b from t;
rename table v to old, fresh to v; drop table old
-- v <= t
-- .id: t.a
-- .e: t.b

# SWAP WITH [snowflake]
create table fresh as select a from t; alter table x swap with fresh; drop table fresh
-- x <= t
-- .a: t.a

# USE [snowflake]
use warehouse big; use database d; use schema s;
insert into w select * from o.z
-- d.s.w <= d.o.z

# USE names the schema where there are two parts [mysql, hive, athena]
use d; insert into w select * from o.z
-- d.w <= o.z

# a simple search path [postgres, redshift]
set search_path to s, public; insert into w select * from z
-- s.w <= s.z

# a search path with a choice [postgres]
set search_path = s, o; insert into w select * from z
-- w <= z

# COPY from S3 [redshift]
copy s.w (p, q) from 's3://b/in/' credentials 'aws_secret_access_key=hush' json 's3://b/paths'
-- s.w <= s3://b/in/
-- reads s3://b/in/

# COPY through a staging table [redshift]
create temp table x (like v); copy x from 's3://b/in' iam_role default;
insert into v select * from x
-- v <= s3://b/in
-- .id:
-- .e:

# COPY from a client [postgres]
copy w from stdin with (format csv)
-- w <=

# Redshift's UNLOAD [redshift]
unload ('select a from t where b = ''x''') to 's3://b/out/' iam_role 'role'
-- s3://b/out/ <= t
-- .a: t.a

# Athena's UNLOAD [athena]
unload (select a from t) to 's3://b/out/' with (format = 'PARQUET')
-- s3://b/out/ <= t
-- .a: t.a

# COPY INTO in both directions [snowflake]
copy into w from 's3://b/in/' file_format = (type = csv);
copy into 's3://b/out/' from (select a from t)
-- w <= s3://b/in/
-- s3://b/out/ <= t
-- .a: t.a

# a stage made in the script [snowflake]
create stage s.inbox url = 's3://b/in/';
copy into w from (select $1 from @s.inbox/day)
-- w <= s3://b/in/day

# a stage made elsewhere [snowflake]
copy into w from @inbox
-- w <=
-- problem line 1: the stage's URL is not known

# Databricks' COPY INTO [databricks]
copy into w from (select p from 's3://b/in') fileformat = parquet
-- w <= s3://b/in

# LOAD DATA [bigquery]
load data overwrite my-project.d.w from files (format = 'CSV', uris = ['gs://b/1', "gs://b/2"])
-- my-project.d.w <= gs://b/1 gs://b/2

# Hive's LOAD DATA [hive]
load data inpath 's3://b/in' overwrite into table d.w
-- d.w <= s3://b/in

# EXPORT DATA [bigquery]
export data options (uri = 'gs://b/*.csv', format = 'CSV') as select a from t
-- gs://b/*.csv <= t
-- .a: t.a

# an external table's LOCATION [athena, hive, redshift]
create external table if not exists d.w (location string) stored as parquet location 's3://b/w/'
-- d.w <= s3://b/w/

# an external table's uris [bigquery]
create or replace external table `p.d.w` options (format = 'CSV', uris = ['gs://b/*'])
-- p.d.w <= gs://b/*

# DuckDB's COPY [duckdb]
copy v to 's3://b/v.parquet' (format parquet); copy w from 's3://b/w.csv'
-- s3://b/v.parquet <= v
-- .id: v.id
-- .e: v.e
-- w <= s3://b/w.csv

# housekeeping [postgres, redshift]
begin; grant select on t to r; analyze t; vacuum; create index i on t (a); set x = 1;
create schema s; alter table t add column z int; comment on table t is 'a; b'; truncate t;
create function f() returns int as $$ select 1; $$ language sql; commit
-- reads

# blocks and branches [bigquery]
begin if exists (select 1 from v) then insert into w select * from t;
else insert into w select * from u; end if; end
-- w <= t u
-- reads t u v

# batches [mssql]
insert into w select * from t
GO
insert into z select * from u
-- w <= t
-- z <= u

# driver parameters [postgres, mysql]
insert into w select * from t where a = %s and b = %(day)s
-- w <= t

# a bad statement spoils no other [postgres]
insert into w select * from t;
select from where (;
call refresh();
insert into z select * from u
-- w <= t
-- z <= u
-- problem line 2, column 17: cannot parse the SQL near "where"
-- problem line 3: CALL is not understood

# an open quote [redshift]
copy w from 's3://b' credentials 'hush
-- problem line 1: a quote is not closed

# INSERT with an alias and an upsert [postgres]
insert into v as x (e) select a from t on conflict (id) do update set e = excluded.e
-- v <= t
-- .e: t.a

# a WITH before INSERT [postgres, mssql]
with x as (select a from t) insert into v (e) select a from x
-- v <= t
-- .e: t.a

# a WITH before DELETE [postgres]
with x as (select id from t) delete from v using x where v.id = x.id
-- v <= t

# DELETE without FROM [bigquery]
delete d.t where id in (select id from d.u)
-- d.t <= d.u

# INSERT ROW [bigquery]
merge v using (select a, b from t) s on false when not matched then insert row
-- v <= t
-- .id: t.a
-- .e: t.b

# one source for several inserts [spark, hive]
from t insert into table v select a, b insert into table w (p) select id
-- v <= t
-- .id: t.a
-- .e: t.b
-- w <= t
-- .p: t.id

# a directory as the target [spark]
insert overwrite directory 's3://b/out' select a from t
-- s3://b/out <= t
-- .a: t.a

# a temporary view [spark, databricks]
create or replace temporary view x as select a from t; create table y using delta as select * from x
-- y <= t
-- .a: t.a

# CREATE AS with a place to write [athena]
create table d.x with (external_location = 's3://b/x/') as select a from d.t
-- d.x <= d.t
-- .a: d.t.a

# a materialized view [postgres]
create materialized view x as select a from t with no data; refresh materialized view x
-- x <= t
-- .a: t.a

# distribution options [redshift]
create table x distkey (a) sortkey (a) as (select a from t)
-- x <= t
-- .a: t.a

# REPLACE INTO [mysql]
replace into v (e) select a from t
-- v <= t
-- .e: t.a

# Athena's two kinds of quotes [athena]
create table `d`.`x` (p int) partitioned by (q string) tblproperties ('table_type' = 'ICEBERG');
insert into "d"."x" (p) select a from t; msck repair table `d`.`x`
-- d.x <= t
-- .p: t.a
