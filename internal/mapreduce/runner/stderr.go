package runner

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"sync"
)

const (
	// maxStderr is how much of the end of a task's stderr is kept, and of one line.
	maxStderr = 64 << 10
	// maxCounters stops a counter a record from filling the memory.
	maxCounters = 10_000
)

// counters are sums by "GROUP,NAME".
type counters map[string]int64

// A taskLog gathers the stderr of an attempt's commands, less Streaming's reports.
type taskLog struct {
	onStatus func(string)

	mu       sync.Mutex
	tail     []byte
	cut      bool
	counters counters
	// show, if set, gets each line in place of tail.
	show  func(text string)
	ended bool
}

func (l *taskLog) line(line []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	report := bytes.TrimRight(line, "\r\n")
	if status, ok := bytes.CutPrefix(report, []byte("reporter:status:")); ok {
		l.onStatus(string(status))
		return nil
	}
	if counter, ok := bytes.CutPrefix(report, []byte("reporter:counter:")); ok && l.count(string(counter)) {
		if len(l.counters) > maxCounters {
			return fmt.Errorf("more than %d counters; use a reducer to count that many things", maxCounters)
		}
		return nil
	}
	if bytes.HasPrefix(line, []byte("reporter:")) {
		l.tail = append(l.tail, "warning: not understood: "...)
	}
	l.tail = append(append(l.tail, report...), '\n')
	if l.show != nil {
		l.show(string(l.tail))
		l.tail = l.tail[:0]
	} else if len(l.tail) > 2*maxStderr {
		l.tail, l.cut = append(l.tail[:0], l.tail[len(l.tail)-maxStderr:]...), true
	}
	return nil
}

// count reports whether text is GROUP,NAME,AMOUNT.
func (l *taskLog) count(text string) bool {
	if strings.Count(text, ",") != 2 {
		return false
	}
	comma := strings.LastIndexByte(text, ',')
	amount, err := strconv.ParseInt(strings.TrimSpace(text[comma+1:]), 10, 64)
	if err == nil {
		l.counters[text[:comma]] += amount
	}
	return err == nil
}

// showLive hands show what has been written, and from then on each line as it comes.
func (l *taskLog) showLive(show func(text string)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.ended {
		l.show = show
		show(l.drain())
	}
}

// end returns what has not been shown, once the commands have ended.
func (l *taskLog) end() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended = true
	return l.drain()
}

// drain needs the lock.
func (l *taskLog) drain() string {
	text := string(l.tail)
	if l.cut || len(text) > maxStderr {
		text = "…" + text[len(text)-maxStderr:]
	}
	l.tail, l.cut = l.tail[:0], false
	return text
}

// A stderrWriter cuts one command's stderr into lines for its log.
type stderrWriter struct {
	log     *taskLog
	partial []byte
}

func (w *stderrWriter) Write(data []byte) (int, error) {
	for part := range bytes.Lines(data) {
		w.partial = append(w.partial, part...)
		if part[len(part)-1] == '\n' || len(w.partial) >= maxStderr {
			if err := w.flush(); err != nil {
				return 0, err
			}
		}
	}
	return len(data), nil
}

func (w *stderrWriter) flush() error {
	if len(w.partial) == 0 {
		return nil
	}
	line := w.partial
	w.partial = w.partial[:0]
	return w.log.line(line)
}
