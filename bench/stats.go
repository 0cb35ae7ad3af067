package main

import (
	"math"
	"slices"
	"strings"
	"time"
)

// A sample is what one round measured.
type sample struct {
	// steps and latencies leave out the failures.
	steps, failures int
	latencies       []time.Duration
	// failure is one of the errors.
	failure       error
	elapsed       time.Duration
	allocs, bytes uint64
	servers       usage
	// turns are the steps of each worker, where shares matter.
	turns []int
	// changes are the turns that went to another client than the last.
	changes int
}

// A result is one contender's rounds. Without any, its figures are NaN.
type result struct {
	name    string
	samples []sample
}

func (r result) median(figure func(sample) float64) float64 {
	var figures []float64
	for _, s := range r.samples {
		figures = append(figures, figure(s))
	}
	return median(figures)
}

func (r result) perStep(cost func(sample) float64) float64 {
	return r.median(func(s sample) float64 { return cost(s) / float64(s.steps) })
}

// rate is in steps a second.
func (r result) rate() float64 {
	return r.median(func(s sample) float64 { return float64(s.steps) / s.elapsed.Seconds() })
}

// allocs leaves out the one that [freshName] makes.
func (r result) allocs() float64 {
	return r.perStep(func(s sample) float64 { return float64(s.allocs) }) - 1
}

func (r result) bytes() float64 {
	return r.perStep(func(s sample) float64 { return float64(s.bytes) })
}

// serverCPU is in seconds a step.
func (r result) serverCPU() float64 {
	return r.perStep(func(s sample) float64 { return s.servers.cpu.Seconds() })
}

// latency returns a quantile of all the rounds' latencies, in seconds.
func (r result) latency(q float64) float64 {
	var all []float64
	for _, s := range r.samples {
		for _, latency := range s.latencies {
			all = append(all, latency.Seconds())
		}
	}
	return quantile(all, q)
}

func (r result) failures() float64 {
	if len(r.samples) == 0 {
		return math.NaN()
	}
	total := 0
	for _, s := range r.samples {
		total += s.failures
	}
	return float64(total)
}

type results []result

func (rs results) named(name string) result {
	for _, r := range rs {
		if r.name == name {
			return r
		}
	}
	return result{name: name}
}

func (rs results) startingWith(prefix string) results {
	return slices.DeleteFunc(slices.Clone(rs), func(r result) bool { return !strings.HasPrefix(r.name, prefix) })
}

// least returns the result for which a figure is least.
func (rs results) least(figure func(result) float64) (best result) {
	for _, r := range rs {
		if best.samples == nil || figure(r) < figure(best) {
			best = r
		}
	}
	return best
}

func (rs results) fastest() result { return rs.least(func(r result) float64 { return -r.rate() }) }

func median(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// quantile returns the least value that a share q of the values do not exceed.
func quantile(values []float64, q float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	// A product such as 0.07 × 100 comes out a little over its whole number.
	const roundingError = 1e-9
	rank := int(math.Ceil(q*float64(len(values)) - roundingError))
	return slices.Sorted(slices.Values(values))[max(rank, 1)-1]
}

// leastShare is the least count as a share of the mean.
func leastShare(counts []int) float64 {
	return float64(slices.Min(counts)*len(counts)) / float64(sum(counts))
}

func sum(counts []int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}
