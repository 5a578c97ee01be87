package engine

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	slowestPoll = 10 * time.Second
	// A controller may restart or fail over while its jobs go on.
	controllerPatience = 5 * time.Minute
	// A job that only waits for its turn is not worth a word before this.
	ordinaryWait = 30 * time.Second
)

var (
	endStates       = []string{"BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"}
	ordinaryReasons = []string{"None", "Priority", "Resources"}
)

// An array is a batch that Slurm has taken.
type array struct {
	// cluster is empty unless sbatch was told to choose one.
	id, cluster string
	// dir has the program and the workers' logs.
	dir string
}

// An element is a row of squeue's listing of an array.
type element struct {
	index, state, node, reason string
	status                     syscall.WaitStatus
	wasRequeued                bool
}

func (a array) String() string {
	if a.cluster == "" {
		return "Slurm job " + a.id
	}
	return "Slurm job " + a.id + " of cluster " + a.cluster
}

func (a array) await(ctx context.Context, note func(string)) error {
	submitted, answered := time.Now(), time.Now()
	noted := map[string]bool{"": true}
	for poll := 200 * time.Millisecond; ; poll = min(poll+poll/8, slowestPoll) {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(poll):
		}
		elements, err := a.list(ctx)
		switch {
		case err == nil:
			answered = time.Now()
			if ended, err := a.outcome(elements); ended {
				return err
			}
			if reason := whyPending(elements, time.Since(submitted)); !noted[reason] {
				noted[reason] = true
				note(fmt.Sprintf("%v is pending: %s", a, reason))
			}
		case strings.Contains(err.Error(), "Invalid job id"):
			return nil // ended, and already forgotten
		case time.Since(answered) > controllerPatience:
			return err
		}
	}
}

func (a array) list(ctx context.Context) ([]element, error) {
	args := []string{
		"--noheader", "--array", "--states=all", "--jobs=" + a.id,
		"--Format=ArrayTaskID:|,State:|,exit_code:|,NodeList:|,RestartCnt:|,Reason:|",
	}
	if a.cluster != "" {
		args = append(args, "--clusters="+a.cluster)
	}
	listing, err := slurmCommand(ctx, "", "squeue", args...)
	return parseElements(listing), err
}

func parseElements(listing string) (elements []element) {
	for line := range strings.Lines(listing) {
		fields := strings.Split(line, "|")
		if len(fields) < 6 {
			continue // such as the cluster's name
		}
		status, _ := strconv.Atoi(fields[2])
		elements = append(elements, element{
			index: fields[0], state: fields[1], status: syscall.WaitStatus(status), node: fields[3], wasRequeued: fields[4] != "0", reason: fields[5],
		})
	}
	return elements
}

// whyPending is empty if a worker runs, or the wait is short and ordinary.
func whyPending(elements []element, waited time.Duration) (reason string) {
	for _, e := range elements {
		switch {
		case e.state == "PENDING":
			reason = e.reason
		case !slices.Contains(endStates, e.state):
			return ""
		}
	}
	if waited < ordinaryWait && slices.Contains(ordinaryReasons, reason) {
		return ""
	}
	return reason
}

// outcome says whether the array has ended. A fault that another try would only repeat ends it at once.
func (a array) outcome(elements []element) (ended bool, err error) {
	ended = true
	for _, e := range elements {
		switch {
		case e.state == "PENDING" && e.wasRequeued:
			// It is held, or must wait for minutes, so a new array is quicker.
			err = fmt.Errorf("%w: element %s of %v was requeued, as after a preemption or the failure of a node or its prolog (%s)", ErrLost, e.index, a, e.reason)
		case !slices.Contains(endStates, e.state):
			ended = false
		case e.state == "CANCELLED":
			return true, fmt.Errorf("the %v was cancelled", a)
		case e.status.ExitStatus() == statusUnseen:
			return true, fmt.Errorf("node %s cannot see %s, or run programs there; use a directory that all nodes share", e.node, filepath.Dir(a.dir))
		case e.state != "COMPLETED":
			err = fmt.Errorf("%w: Slurm job %s_%s on %s ended as %s%s", ErrLost, a.id, e.index, e.node, e.state, lastWords(filepath.Join(a.dir, e.index+".log")))
		}
	}
	return ended, err
}

func lastWords(log string) string {
	text, _ := os.ReadFile(log) // a node that died may have left none
	if text = bytes.TrimSpace(text); len(text) == 0 {
		return ""
	}
	return ": " + string(text[bytes.LastIndexByte(text, '\n')+1:])
}
