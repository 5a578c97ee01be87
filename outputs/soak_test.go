package outputs_test

import (
	"fmt"
	"runtime"
	"testing"

	"go.uber.org/goleak"

	"mrfs/outputs"
)

func liveObjects() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapObjects)
}

func TestAWriteSoakLeaksNoGoroutinesOrMemory(t *testing.T) {
	root, before := t.TempDir(), goleak.IgnoreCurrent()
	job := open(t, root, outputs.Config{CacheSize: 1},
		outputs.Output{}, outputs.Output{Name: "encoded", Header: "h"}, outputs.Output{Name: "routed", Route: "{key}/{file}"})
	const count = 200
	churn := func() int64 {
		for _, top := range job.Roots() {
			for i := range count {
				write(t, top, fmt.Sprint(i), "k\tv\n")
			}
			must(t, job.Sync(ctx))
			for i := range count {
				must(t, top.Remove(fmt.Sprint(i)))
			}
		}
		goleak.VerifyNone(t, before)
		return liveObjects()
	}
	if first, second := churn(), churn(); second-first > count/2 {
		t.Errorf("%d more objects are alive after %d more files", second-first, 3*count)
	}
	must(t, commit(job))
}
