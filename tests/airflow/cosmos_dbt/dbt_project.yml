name: shop
profile: shop
version: "1.0"
