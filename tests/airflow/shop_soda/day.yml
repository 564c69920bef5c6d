filter orders [daily]:
  where: day = '${day}'

checks for orders [daily]:
  - row_count > 0
