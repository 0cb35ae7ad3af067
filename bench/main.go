// Command bench measures go-redlock on real Redis servers, beside other lock
// libraries in the same run. It prints progress on stderr and Markdown on stdout.
// A missed target is a finding, not a failure.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"time"
)

type suite struct {
	name, about string
	run         func(*bench) error
	// slow suites run only when asked for.
	slow bool
}

var suites = []suite{
	{name: "throughput", about: "Lock and unlock on distinct names, by goroutines", run: throughput},
	{name: "latency", about: "Quorum latency, by nodes", run: latency},
	{name: "distance", about: "Nodes that are 20 ms away", run: distance},
	{name: "frozen", about: "Two of five nodes frozen", run: frozen},
	{name: "slow-node", about: "The first node is 150 ms slow", run: slowNode},
	{name: "single", about: "One node, beside single-node libraries", run: single},
	{name: "handoff", about: "From Unlock to the waiting client's grant", run: handoff},
	{name: "busy", about: "One busy name", run: busy},
	{name: "fairness", about: "Sixteen clients on one name", run: fairness},
	{name: "roll-out", about: "Our clients and redsync's on one name", run: rollOut},
	{name: "crowd", about: "Commands per hand-off, by waiting goroutines", run: crowd},
	{name: "features", about: "Each feature beside the mutex", run: features},
	{name: "transports", about: "TLS and Sentinel", run: transports},
	{name: "cluster", about: "Redis Cluster, beside redsync with go-redis", run: cluster},
	{name: "outages", about: "How long locking pauses, by deployment", run: outages},
	{name: "election", about: "Election fail-over", run: election},
	{name: "scaling", about: "Many names at once, many permits and many readers", run: scaling},
	{name: "list", about: "List among 100,000 keys", run: listAmong(10_000, 100_000)},
	{name: "command", about: "The redlock command", run: command},
	{name: "list-million", about: "List among a million keys", run: listAmong(100_000, 1_000_000), slow: true},
	{name: "busy-range", about: "One busy name, by clients, hold and distance", run: busyRange, slow: true},
	{name: "busy-kinds", about: "One busy name, by type of lock and of node", run: busyKinds, slow: true},
	{name: "leases", about: "100,000 renewing leases", run: leases, slow: true},
	{name: "eviction", about: "Locks on a cache that is evicting", run: evicting, slow: true},
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatalln("bench:", err)
	}
}

func run() error {
	b := &bench{out: os.Stdout}
	names := flag.String("suite", "", "suites to run, separated by commas, or all (default: all but the slow ones)")
	list := flag.Bool("list", false, "list the suites")
	cpuProfile := flag.String("cpuprofile", "", "write a CPU profile to this `file`")
	memProfile := flag.String("memprofile", "", "write a profile of allocations to this `file`")
	flag.DurationVar(&b.round, "round", 300*time.Millisecond, "length of one contender's round")
	flag.IntVar(&b.rounds, "rounds", 5, "number of rounds")
	flag.IntVar(&b.goroutines, "goroutines", 0, "run only this many goroutines, where a suite tries several numbers")
	flag.DurationVar(&b.hold, "hold", 2*time.Minute, "how long the leases suite holds its leases")
	flag.StringVar(&b.only, "only", "", "run only contenders whose names contain one of these comma-separated `texts`")
	flag.StringVar(&b.charts, "charts", "", "draw charts into this `directory`")
	flag.Parse()

	if *list {
		listSuites()
		return nil
	}
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; name suites with -suite", flag.Arg(0))
	}
	if b.round <= 0 || b.rounds <= 0 || b.hold <= 0 || b.goroutines < 0 {
		return errors.New("-round, -rounds, -hold and -goroutines must be positive")
	}
	chosen, err := chooseSuites(*names)
	if err != nil {
		return err
	}
	return profile(*cpuProfile, *memProfile, func() error { return b.runSuites(chosen) })
}

func listSuites() {
	for _, s := range suites {
		if s.slow {
			s.about += " (slow: only by name, or with -suite all)"
		}
		fmt.Printf("%-14s%s\n", s.name, s.about)
	}
}

func chooseSuites(names string) ([]suite, error) {
	switch names {
	case "all":
		return suites, nil
	case "":
		return slices.DeleteFunc(slices.Clone(suites), func(s suite) bool { return s.slow }), nil
	}
	var chosen []suite
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(suites, func(s suite) bool { return s.name == strings.TrimSpace(name) })
		if i < 0 {
			return nil, fmt.Errorf("no suite is named %q; see -list", name)
		}
		chosen = append(chosen, suites[i])
	}
	return chosen, nil
}

func profile(cpuPath, memPath string, work func() error) error {
	if cpuPath != "" {
		file, err := os.Create(cpuPath)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	if memPath == "" {
		return work()
	}
	file, err := os.Create(memPath)
	if err != nil {
		return err
	}
	err = work()
	runtime.GC()
	return errors.Join(err, pprof.Lookup("allocs").WriteTo(file, 0), file.Close())
}
