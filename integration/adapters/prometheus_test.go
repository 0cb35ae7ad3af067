package adapters_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"

	"github.com/goredlock/go-redlock/redlock"
	"github.com/goredlock/go-redlock/redlock/redlocktest"
	"github.com/goredlock/go-redlock/redlockotel"
)

func Example_prometheus() {
	registry := prometheus.NewRegistry()
	exporter, err := otelprometheus.New(otelprometheus.WithRegisterer(registry), otelprometheus.WithoutScopeInfo())
	if err != nil {
		log.Fatal(err)
	}
	observer, err := redlockotel.NewObserver(redlockotel.WithMeterProvider(metric.NewMeterProvider(metric.WithReader(exporter))))
	if err != nil {
		log.Fatal(err)
	}
	metricsHandler := promhttp.HandlerFor(registry, promhttp.HandlerOpts{})

	// A service has redlock.Open(nodes, redlock.WithObserver(observer)) here.
	kit := redlocktest.Start()
	defer kit.Close()
	client := kit.NewClient(redlock.WithObserver(observer))

	mutex := client.Mutex("orders/42")
	fmt.Println(mutex.Do(context.Background(), func(context.Context) error {
		_, err := mutex.TryLock(context.Background())
		return err
	}))

	scrape := httptest.NewRecorder()
	metricsHandler.ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for line := range strings.Lines(scrape.Body.String()) {
		if strings.HasPrefix(line, "redlock_wait_duration_seconds_count") {
			fmt.Print(line)
		}
	}
	// Output:
	// redlock: lock is taken: "orders/42"
	// redlock_wait_duration_seconds_count{redlock_mode="exclusive",redlock_outcome="ok"} 1
	// redlock_wait_duration_seconds_count{redlock_mode="exclusive",redlock_outcome="taken"} 1
}
