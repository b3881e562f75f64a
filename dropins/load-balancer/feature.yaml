defaults: true
