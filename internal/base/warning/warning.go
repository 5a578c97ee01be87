// Package warning words what a job says when its data contradicts a guess, and
// keeps the job from saying it twice.
//
// A warning is a plain string, so it crosses from a cluster's node or a mount's
// server to the user's terminal like any other text.
package warning

import (
	"fmt"
	"regexp"
	"sync"
)

// At words a warning about a place in a file, such as "offset 12". The advice
// names the option that helps. Warnings with the same advice count as one, so
// it must not vary with the place.
func At(file, place, problem, advice string) string {
	return fmt.Sprintf("%s: %s: %s; %s", file, place, problem, advice)
}

// Within is At for a problem and its advice that were found somewhere in a file,
// split or partition, which unit names, by code that does not know where that lies.
func Within(file, place, unit, problemAndAdvice string) string {
	return fmt.Sprintf("%s: %s: in this %s, %s", file, place, unit, problemAndAdvice)
}

var placed = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^.*: (?:(?:decoded )?offset|partition) \d+: .*; (.+)$`)
})

// topic is the advice of a warning from [At], and all of any other.
func topic(message string) string {
	if match := placed().FindStringSubmatch(message); match != nil {
		return match[1]
	}
	return message
}

// A Set is the warnings that have been given. Its zero value is empty, and it is
// safe for concurrent use.
type Set struct{ topics sync.Map }

// Add reports whether message is the first on its topic, and so should be shown.
func (s *Set) Add(message string) bool {
	_, known := s.topics.LoadOrStore(topic(message), true)
	return !known
}
