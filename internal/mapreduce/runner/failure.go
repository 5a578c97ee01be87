package runner

import "fmt"

// failureLines is how much of a failed attempt's stderr is shown.
const failureLines = 20

// takeFailure queues the task again, or returns the error that ends the job.
func (s *scheduler) takeFailure(r report) error {
	t, failures := s.countFailure(r.Index)
	if failures == 0 {
		return nil // Another attempt has committed.
	}
	s.display.quote(t.name(), lastLines(r.Stderr, failureLines))
	what := fmt.Sprintf("task %s (%s) failed", t.name(), t.source())
	if r.Host != "" {
		what += " on " + r.Host
	}
	switch {
	case r.InputChanged && r.Host != "" && s.opener.CheckSplit(*t.Split) == nil:
		return fmt.Errorf("%s: that node cannot see the input as this machine does; put it on HDFS or a shared file system", what)
	case r.InputChanged:
		return changedInput(what + ": " + r.Failure)
	case r.Final:
		return finalFailure{fmt.Errorf("%s: %s", what, r.Failure)}
	case failures <= s.Retries:
		s.totals.retries.Add(1)
		s.display.say(fmt.Sprintf("warning: %s: %s; trying again", what, r.Failure))
		s.requeue(t.Index)
		return nil
	case t.Sifts && r.Attempt < t.Attempt:
		return nil // A speculative twin has failed late, and must not end the search for bad records.
	case t.Sifts && r.InCommand:
		return s.failedCommand(t, fmt.Errorf("%s, even without its bad records: %s", what, r.Failure))
	case t.Sifts:
		return s.failedCommand(t, fmt.Errorf("%s: %s; %s", what, t.Cause, r.Failure))
	case s.SkipsBad && r.InMapper:
		s.totals.sifts.Add(1)
		s.requeueAs(t.Index, func(t *task) {
			t.Sifts, t.MaySkip, t.Cause = true, s.MostBad-int(s.totals.skipped.Load()), r.Failure
		})
		return nil
	case failures > 1:
		what += fmt.Sprintf(", after %d attempts", failures)
	}
	err := fmt.Errorf("%s: %s", what, r.Failure)
	if r.InCommand {
		return s.failedCommand(t, err)
	}
	return err
}
