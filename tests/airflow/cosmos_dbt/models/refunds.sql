select id, no_such_column as refund from {{ ref('stg_orders') }}
