package main

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"
)

type plan struct {
	rounds int
	sample time.Duration
	only   string
}

// A cost is that of one call.
type cost struct {
	nanos, bytes, allocs float64
	ratio                float64 // of its time to the baseline's in the same round
}

// measure returns the median cost of each call. The first one is the baseline.
// Each round runs them all, in a new order, so that the machine's other work
// weighs on all alike.
func (p plan) measure(ctx context.Context, calls []call) ([]cost, error) {
	repeats := make([]int, len(calls))
	for i, c := range calls {
		var err error
		if repeats[i], err = p.calibrate(ctx, c); err != nil {
			return nil, err
		}
	}
	rounds := make([][]cost, p.rounds)
	for r := range rounds {
		rounds[r] = make([]cost, len(calls))
		for _, i := range rand.Perm(len(calls)) {
			var err error
			if rounds[r][i], err = sample(ctx, calls[i], repeats[i]); err != nil {
				return nil, err
			}
		}
	}
	return medians(rounds), nil
}

// calibrate warms c up, and returns how many calls fill a sample.
func (p plan) calibrate(ctx context.Context, c call) (int, error) {
	for n := 1; ; n *= 2 {
		each, err := sample(ctx, c, n)
		if err != nil {
			return 0, err
		}
		if each.nanos*float64(n) >= float64(p.sample) {
			return max(1, int(float64(p.sample)/each.nanos)), nil
		}
	}
}

func sample(ctx context.Context, c call, n int) (cost, error) {
	runtime.GC() // so that nobody pays for another's garbage
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	began := time.Now()
	for range n {
		if _, err := c(ctx); err != nil {
			return cost{}, err
		}
	}
	elapsed := time.Since(began)
	runtime.ReadMemStats(&after)
	return cost{
		nanos:  float64(elapsed) / float64(n),
		bytes:  float64(after.TotalAlloc-before.TotalAlloc) / float64(n),
		allocs: float64(after.Mallocs-before.Mallocs) / float64(n),
	}, nil
}

func medians(rounds [][]cost) []cost {
	median := func(of func(round []cost) float64) float64 {
		values := make([]float64, len(rounds))
		for r, round := range rounds {
			values[r] = of(round)
		}
		slices.Sort(values)
		return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	}
	costs := make([]cost, len(rounds[0]))
	for i := range costs {
		costs[i] = cost{
			nanos:  median(func(round []cost) float64 { return round[i].nanos }),
			bytes:  median(func(round []cost) float64 { return round[i].bytes }),
			allocs: median(func(round []cost) float64 { return round[i].allocs }),
			ratio:  median(func(round []cost) float64 { return round[i].nanos / round[0].nanos }),
		}
	}
	return costs
}
