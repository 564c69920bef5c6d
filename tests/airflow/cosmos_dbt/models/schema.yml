sources:
  - {name: raw, schema: main, tables: [{name: raw_orders}]}

models:
  - name: stg_orders
    config: {meta: {owner: staging_team}}
  - name: orders
    config: {materialized: table, meta: {owner: orders_team}}
    columns:
      - name: id
        data_tests:
          - unique
          - not_null
          - relationships: {arguments: {to: "ref('stg_orders')", field: id}}
      - {name: amount, data_tests: [not_null]}
  - name: refunds
    config: {materialized: table, meta: {owner: refunds_team}}
    columns:
      - {name: id, data_tests: [not_null]}
