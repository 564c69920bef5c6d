"""A dbt project for DuckDB with many shapes of SQL, as data that a change can edit."""
# ruff: noqa: E501

import copy
import json
from dataclasses import dataclass, field
from pathlib import Path

SOURCES = {
    "riders": """select i as id, 'Rider ' || (i % 37) as name, ['gold', 'basic', 'trial'][1 + i % 3] as plan,
        case when i % 7 > 0 then 1 + i % 5 end as city_id, date '2025-01-01' + (i * 3)::int as joined_on,
        i % 11 = 0 as is_test from range(1, 61) t(i)""",
    "trips": """select i as id, 1 + hash(i) % 66 as rider_id, 1 + hash(i, 1) % 14 as bike_id,
        ['done', 'done', 'cancelled', 'open'][1 + (hash(i, 2) % 4)::int] as state,
        timestamp '2025-03-01' + interval (i * 7) hour as started_at,
        case when i % 13 > 0 then (3 + hash(i, 3) % 70)::int end as minutes,
        ['app,promo', 'app', 'web,late', 'kiosk'][1 + i % 4] as labels from range(1, 401) t(i)""",
    "charges": """select i as id, 1 + hash(i, 4) % 420 as trip_id, (50 + hash(i, 5) % 900)::int as cents,
        ['card', 'wallet', 'voucher'][1 + (hash(i, 6) % 3)::int] as method from range(1, 501) t(i)""",
    "refunds": """select i as id, 1 + hash(i, 7) % 400 as trip_id, (10 + hash(i, 8) % 300)::int as cents,
        ['card', 'wallet'][1 + i % 2] as method from range(1, 81) t(i)""",
    "bikes": """select i as id, ['city', 'cargo', 'electric'][1 + i % 3] as kind,
        case when i > 2 then i // 2 end as replaces_id, (i * 130)::int as km from range(1, 15) t(i)""",
}
SEED = "city_id,city,region,tax\n1,Lyon,south,20\n2,Lille,north,20\n3,Gent,north,21\n4,Porto,south,23\n"

MODELS = {
    "stg_riders": """with source as (select * from {{ source('raw', 'riders') }})
        select id as rider_id, trim(name) as rider_name, plan, city_id, joined_on from source where not is_test""",
    "stg_trips": """select id as trip_id, rider_id, bike_id, state, started_at,
        cast(started_at as date) as trip_date, minutes, labels from {{ source('raw', 'trips') }}""",
    "stg_charges": """select id as charge_id, trip_id, {{ euros('cents') }} as amount, method
        from {{ source('raw', 'charges') }}""",
    "stg_refunds": """select id as refund_id, trip_id, {{ euros('cents') }} as amount, method
        from {{ source('raw', 'refunds') }}""",
    "stg_bikes": "select id as bike_id, kind, replaces_id, km from {{ source('raw', 'bikes') }}",
    "done_trips": "select * from {{ ref('stg_trips') }} where state = 'done'",
    "paid_by_trip": """select trip_id, sum(amount) as paid, count(*) as charges
        from {{ ref('stg_charges') }} group by 1""",
    "trips": """with t as (select * from {{ ref('done_trips') }}), p as (select * from {{ ref('paid_by_trip') }})
        select t.trip_id, t.rider_id, t.bike_id, t.trip_date, t.minutes, coalesce(p.paid, 0) as paid,
        t.minutes > {{ var('long_trip') }} as is_long from t left join p on t.trip_id = p.trip_id""",
    "ledger": """select * from {{ ref('stg_charges') }} union all select * from {{ ref('stg_refunds') }}""",
    "ledger_by_method": """select method, round(sum(amount), 2) as total from {{ ref('ledger') }}
        group by method having count(*) > 30""",
    "methods": """select method from {{ ref('stg_charges') }} except select method from {{ ref('stg_refunds') }}""",
    "riders": """with totals as (select rider_id, count(*) as trips, max(trip_date) as last_trip,
        round(sum(paid), 2) as spent from {{ ref('trips') }} group by rider_id)
        select r.*, coalesce(totals.trips, 0) as trips, totals.last_trip, totals.spent
        from {{ ref('stg_riders') }} as r left join totals using (rider_id)""",
    "rider_cities": """select rider_id, rider_name, city, region from {{ ref('stg_riders') }} as r
        inner join {{ ref('cities') }} as c on r.city_id = c.city_id""",
    "regions": "select region, count(*) as riders from {{ ref('rider_cities') }} group by all",
    "plans": """with few as (select plan, city_id from {{ ref('stg_riders') }}) select distinct * from few""",
    "plan_count": "select count(*) as combinations from {{ ref('plans') }}",
    "best_riders": """select rider_id, rider_name, spent from {{ ref('riders') }}
        order by spent desc nulls last, rider_id limit 10""",
    "last_trips": """select rider_id, trip_id, minutes from {{ ref('stg_trips') }}
        qualify row_number() over (partition by rider_id order by started_at desc) = 1""",
    "trip_gaps": """select trip_id, rider_id, trip_date - lag(trip_date) over w as days_since,
        sum(minutes) over w as minutes_so_far from {{ ref('trips') }}
        window w as (partition by rider_id order by trip_id)""",
    "idle_riders": """select r.rider_id, r.plan from {{ ref('stg_riders') }} as r where not exists
        (select 1 from {{ ref('trips') }} as t where t.rider_id = r.rider_id and t.is_long)""",
    "refunded_trips": """select trip_id, minutes, (select max(minutes) from {{ ref('stg_trips') }}) as longest
        from {{ ref('stg_trips') }} where trip_id in (select trip_id from {{ ref('stg_refunds') }})""",
    "bike_use": """select kind, count(*) as trips, sum(minutes) as ridden from {{ ref('trips') }} as t
        join {{ ref('stg_bikes') }} as b on t.bike_id = b.bike_id where km > 200 group by kind""",
    "bike_lines": """with recursive line as (select bike_id, 0 as depth from {{ ref('stg_bikes') }}
        where replaces_id is null union all select b.bike_id, line.depth + 1 as depth
        from {{ ref('stg_bikes') }} as b join line on b.replaces_id = line.bike_id where line.depth < 5)
        select bike_id, depth from line""",
    "bike_swaps": """select a.bike_id, b.kind as old_kind from {{ ref('stg_bikes') }} as a
        left join {{ ref('stg_bikes') }} as b on a.replaces_id = b.bike_id""",
    "trip_labels": """select trip_id, unnest(string_split(labels, ',')) as label from {{ ref('stg_trips') }}""",
    "label_counts": "select label, count(*) as trips from {{ ref('trip_labels') }} group by 1",
    "states_by_bike": """pivot (select bike_id, state from {{ ref('stg_trips') }})
        on state in ('done', 'open') using count(*) group by bike_id""",
    "public_riders": "select * exclude (rider_name) replace (upper(plan) as plan) from {{ ref('riders') }}",
    "daily": """select trip_date, count(*) as trips, round(sum(paid), 2) as paid from {{ ref('trips') }} group by 1""",
    "trip_log": "select trip_id, rider_id, state, started_at from {{ ref('stg_trips') }}",
    "rider_export": """select cast(rider_id as integer) as rider_id, plan, trips from {{ ref('riders') }}""",
    "legacy_report": """-- depends_on: {{ ref('ledger_by_method') }}
        select method, count(*) as entries from main.ledger group by method""",
    "summary": """select a.combinations, b.days from {{ ref('plan_count') }} as a
        cross join (select count(*) as days from {{ ref('daily') }}) as b""",
}
CONFIGS = {
    "done_trips": {"materialized": "ephemeral"},
    "paid_by_trip": {"materialized": "ephemeral"},
    "trip_log": {"materialized": "incremental", "unique_key": "trip_id"},
    **{name: {"materialized": "view"} for name in MODELS if name.startswith("stg_")},
}


@dataclass
class Rentals:
    models: dict = field(default_factory=lambda: dict(MODELS))
    configs: dict = field(default_factory=lambda: copy.deepcopy(CONFIGS))
    later_runs: dict = field(
        default_factory=lambda: {
            "trip_log": "where started_at > (select max(started_at) from {{ this }})"
        }
    )
    contracts: dict = field(
        default_factory=lambda: {
            "rider_export": {"rider_id": "integer", "plan": "varchar", "trips": "bigint"}
        }
    )
    descriptions: dict = field(default_factory=dict)
    variables: dict = field(default_factory=lambda: {"long_trip": 45})
    macro: str = "round({{ column }} / 100, 2)"
    seed: str = SEED
    schema: str = "main"

    def config(self, name):
        return {"materialized": "table"} | self.configs.get(name, {})

    def template(self, name):
        branch = self.later_runs.get(name)
        later = f"\n{{% if is_incremental() %}}\n{branch}\n{{% endif %}}" if branch else ""
        return self.models[name] + later

    @property
    def macro_file(self):
        return f"{{% macro euros(column) %}}{self.macro}{{% endmacro %}}"

    def write(self, folder):
        """As a project for real dbt. The warehouse is `rentals.duckdb` beside it."""
        models = [
            {
                "name": name,
                "description": self.descriptions.get(name, ""),
                "config": self.config(name),
            }
            for name in self.models
        ]
        for model in models:
            if contract := self.contracts.get(model["name"]):
                model["config"]["contract"] = {"enforced": True}
                model["columns"] = [{"name": n, "data_type": kind} for n, kind in contract.items()]
        output = {"type": "duckdb", "path": str(folder / "rentals.duckdb"), "schema": self.schema}
        flags = {"send_anonymous_usage_stats": False}
        sources = [{"name": "raw", "tables": [{"name": name} for name in SOURCES]}]
        documents = {
            "dbt_project.yml": {
                "name": "rentals",
                "profile": "rentals",
                "vars": self.variables,
                "flags": flags,
            },
            "profiles.yml": {
                "rentals": {
                    "target": "one",
                    "outputs": {"one": output | {"settings": {"threads": 1}}},
                }
            },
            "models/schema.yml": {"version": 2, "models": models, "sources": sources},
        }
        files = {name: json.dumps(document, indent=1) for name, document in documents.items()}
        files |= {f"models/{name}.sql": self.template(name) for name in self.models}
        files |= {"macros/euros.sql": self.macro_file, "seeds/cities.csv": self.seed}
        for old in Path(folder).glob("models/*.sql"):
            old.unlink()
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
