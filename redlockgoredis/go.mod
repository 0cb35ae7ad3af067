module github.com/goredlock/go-redlock/redlockgoredis

go 1.26.0

replace github.com/goredlock/go-redlock => ../

require (
	github.com/redis/go-redis/v9 v9.9.0
	github.com/goredlock/go-redlock v0.0.0-20270106064713-00d84aa2348f
	github.com/stretchr/testify v1.12.1
)

require (
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	github.com/dgryski/go-rendezvous v0.0.0-20200823014737-9f7001d12a5f // indirect
	github.com/gomodule/redigo v1.9.3 // indirect
	github.com/hashicorp/errwrap v1.1.0 // indirect
	github.com/hashicorp/go-multierror v1.1.1 // indirect
	go.yaml.in/yaml/v3 v3.0.5 // indirect
)
