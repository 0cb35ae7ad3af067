# Five independent Redis masters on 127.0.0.1:7001 to 7005.
# REDLOCK_IMAGE names another image; it needs redis-server and redis-cli.

x-master: &master
  image: ${REDLOCK_IMAGE:-redis:7}
  command: [redis-server, --save, "", --protected-mode, "no"]
  healthcheck:
    test: [CMD, redis-cli, -e, ping]
    interval: 2s
    timeout: 2s
    retries: 15

services:
  redis1:
    <<: *master
    ports: ["127.0.0.1:7001:6379"]
  redis2:
    <<: *master
    ports: ["127.0.0.1:7002:6379"]
  redis3:
    <<: *master
    ports: ["127.0.0.1:7003:6379"]
  redis4:
    <<: *master
    ports: ["127.0.0.1:7004:6379"]
  redis5:
    <<: *master
    ports: ["127.0.0.1:7005:6379"]
