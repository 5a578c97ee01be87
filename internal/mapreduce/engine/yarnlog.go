package engine

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// A clientLog keeps what Hadoop's client says of its job.
type clientLog struct {
	warn       func(message string)
	unfinished []byte
	// expectsReason is set between the news of a failed container and the line that says why.
	expectsReason bool

	application, endState, diagnosis string
	failedWorkers, firstReason       string
	firstError, lastLine             string
}

var (
	submittedLine = regexp.MustCompile(`Submitted application (application_\w+)`)
	endedLine     = regexp.MustCompile(`failed with state (\w+) due to: (.*)`)
	failedLine    = regexp.MustCompile(`Failed map tasks=(\d+)`)
	attemptLine   = regexp.MustCompile(`Task Id : attempt_\w+, Status : FAILED`)
	// What comes before a reason, and the sentence that follows one.
	reasonNoise = regexp.MustCompile(`^(\[[-0-9 :.]+\]|Error: |java\.lang\.RuntimeException: |PipeMapRed\S+ )+|\[pid=\S+\] | Killing container\.$`)
	errorLine   = regexp.MustCompile(`(?:\bERROR \S+: |^Exception in thread "main" |^ERROR: )(.*)|^Found \d+ unexpected.*`)
)

func (l *clientLog) Write(data []byte) (int, error) {
	for part := range bytes.Lines(data) {
		l.unfinished = append(l.unfinished, part...)
		if part[len(part)-1] == '\n' {
			l.note(strings.TrimSpace(string(l.unfinished)))
			l.unfinished = l.unfinished[:0]
		}
	}
	return len(data), nil
}

func (l *clientLog) note(line string) {
	if attemptLine.MatchString(line) {
		l.expectsReason = l.firstReason == ""
	} else if l.expectsReason && line != "" {
		l.noteReason(line)
	} else if m := submittedLine.FindStringSubmatch(line); m != nil {
		l.application = m[1]
	} else if m := endedLine.FindStringSubmatch(line); m != nil {
		l.endState, l.diagnosis = m[1], m[2]
	} else if m := failedLine.FindStringSubmatch(line); m != nil {
		l.failedWorkers = m[1]
	} else if m := errorLine.FindStringSubmatch(line); m != nil {
		l.firstError = cmp.Or(l.firstError, m[1], m[0])
	}
	l.lastLine = cmp.Or(line, l.lastLine)
}

func (l *clientLog) noteReason(line string) {
	l.expectsReason, l.firstReason = false, reasonNoise.ReplaceAllString(line, "")
	if strings.Contains(line, "memory limit") {
		l.firstReason += " Raise it with --engine-arg=-Dmapreduce.map.memory.mb=N"
	}
	l.warn(fmt.Sprintf("%v: a container of %s failed: %s", ErrLost, l.application, l.firstReason))
}

// outcome explains how the client ended.
func (l *clientLog) outcome(exit error) error {
	cause := cmp.Or(l.diagnosis, l.firstError, l.lastLine)
	switch {
	case exit == nil && l.failedWorkers == "":
		return nil
	case exit == nil:
		cause = l.failedWorkers + " of its containers failed"
		if l.firstReason != "" {
			cause += ": " + l.firstReason
		}
	case l.application == "":
		return fmt.Errorf("mapred streaming submitted no job (%w): %s", exit, cause)
	case l.endState == "KILLED":
		return fmt.Errorf("YARN's %s was cancelled: %s", l.application, cause)
	}
	return fmt.Errorf("%w: %s; see yarn logs -applicationId %s", ErrLost, cause, l.application)
}
