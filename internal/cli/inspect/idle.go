package inspect

import (
	"slices"

	"mrfs/split"
	"mrfs/store"
)

// quickSplit is a size below which a split is done too soon to hold a job up.
const quickSplit = 1 << 20

// IdleAdvice is the part of inspect's advice that matters to a job with so many
// workers: what leaves some of them idle, or has them start tasks for too little.
func IdleAdvice(plan *split.Plan, st store.Store, workers int) []string {
	var total int64
	for _, in := range plan.Inputs {
		for _, s := range in.Splits {
			total += s.Length()
		}
	}
	var notes []string
	for _, planned := range plan.Inputs {
		if planned.Head > 0 {
			continue
		}
		in := arrange(planned)
		if in.holdsUp(total / int64(workers)) {
			note := in.unsplittableNote()
			if note == "" {
				note = in.skewNote()
			}
			notes = append(notes, note)
		}
		notes = append(notes, in.swarmNote(st))
	}
	return slices.DeleteFunc(notes, func(note string) bool { return note == "" })
}

// holdsUp reports whether some split is large, and well over a worker's share of the job.
func (in *input) holdsUp(share int64) bool {
	return slices.ContainsFunc(in.Splits, func(s split.Split) bool {
		length := s.Length()
		isLarge := length >= quickSplit || !in.byCount() && length > in.grain(in.byFile[s.Parts[0].File])
		return isLarge && length > share+share/4
	})
}
