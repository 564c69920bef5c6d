select order_id as id, cents / 100 as amount from {{ source('raw', 'raw_orders') }}
