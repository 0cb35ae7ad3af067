module github.com/goredlock/go-redlock/redlockgoredis

go 1.27.0

replace github.com/goredlock/go-redlock => ../

require (
	github.com/redis/go-redis/v9 v9.24.1
	github.com/goredlock/go-redlock v0.0.0-20270108092342-2eecab516c45
	github.com/stretchr/testify v1.12.1
)

require (
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	github.com/gomodule/redigo v1.9.3 // indirect
	github.com/hashicorp/errwrap v1.1.0 // indirect
	github.com/hashicorp/go-multierror v1.1.1 // indirect
	go.uber.org/atomic v1.12.0 // indirect
	go.yaml.in/yaml/v3 v3.0.5 // indirect
	golang.org/x/sys v0.51.0 // indirect
)
