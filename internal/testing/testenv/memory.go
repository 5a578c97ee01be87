package testenv

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// MemoryGrowth returns how far this process's peak of memory rose while run ran.
func MemoryGrowth(t *testing.T, run func()) int64 {
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		Missing(t, "the peak of memory cannot be reset: "+err.Error())
	}
	before := peakMemory(t)
	run()
	return peakMemory(t) - before
}

func peakMemory(t *testing.T) (n int64) {
	status, err := os.ReadFile("/proc/self/status")
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	if _, scanErr := fmt.Sscan(line, &n); err != nil || scanErr != nil {
		t.Fatal(err, scanErr)
	}
	return n << 10
}
