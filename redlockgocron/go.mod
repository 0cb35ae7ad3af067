module github.com/goredlock/go-redlock/redlockgocron

go 1.27.0

replace github.com/goredlock/go-redlock => ../

require (
	github.com/go-co-op/gocron/v2 v2.23.2
	github.com/goredlock/go-redlock v0.0.0-20270108092342-2eecab516c45
	github.com/stretchr/testify v1.12.1
)

require (
	github.com/alicebob/miniredis/v2 v2.41.0 // indirect
	github.com/gomodule/redigo v1.9.3 // indirect
	github.com/google/uuid v1.6.0 // indirect
	github.com/hashicorp/errwrap v1.1.0 // indirect
	github.com/hashicorp/go-multierror v1.1.1 // indirect
	github.com/jonboulle/clockwork v0.5.0 // indirect
	github.com/robfig/cron/v3 v3.0.1 // indirect
	github.com/yuin/gopher-lua v1.1.2 // indirect
	go.yaml.in/yaml/v3 v3.0.5 // indirect
)
