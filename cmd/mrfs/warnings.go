package main

import (
	"sync"

	"mrfs/internal/base/warning"
)

var warned warning.Set

// held keeps the warnings of a server that has given up its stderr, for the next
// client that syncs or unmounts.
var held struct {
	sync.Mutex
	holding  bool
	warnings []string
}

// warn says each warning once, whether planning or reading finds it.
func warn(message string) {
	if !warned.Add(message) {
		return
	}
	held.Lock()
	defer held.Unlock()
	if held.holding {
		held.warnings = append(held.warnings, message)
	} else {
		say("warning: " + message)
	}
}

func holdWarnings() {
	held.Lock()
	defer held.Unlock()
	held.holding = true
}

func takeHeldWarnings() (warnings []string) {
	held.Lock()
	defer held.Unlock()
	warnings, held.warnings = held.warnings, nil
	return warnings
}
