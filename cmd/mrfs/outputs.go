package main

import (
	"mrfs/internal/job"
	"mrfs/outputs"
	"mrfs/split"
)

// openOutputs locks a job's outputs, and tells them what they need of its inputs.
func openOutputs(j *job.Job, plan *split.Plan, opener *split.Opener) (*outputs.Job, error) {
	cfg := outputs.Config{
		Store: stores, Outputs: j.Outputs, Atomic: j.Atomic,
		Tmp: j.Tmp, CacheSize: j.CacheSize, NUL: j.NUL, Inputs: plan.Paths(),
	}
	for _, in := range plan.Inputs {
		if len(j.Outputs) == 0 {
			break
		}
		if cfg.Separator == "" && in.Reader.Format == "csv" {
			cfg.Separator = in.Reader.Separator
		}
		for i := 0; i < len(in.Splits) && cfg.Header == ""; i++ {
			header, err := opener.Header(in.Splits[i].WithoutHeader())
			if err != nil {
				return nil, err
			}
			if header != nil {
				cfg.Header, cfg.HeaderRepeats = string(header.Value), in.Reader.Header == "repeat"
			}
		}
	}
	return outputs.Open(cfg)
}

func provenance(plan *split.Plan, counters map[string]int64) outputs.Provenance {
	from := outputs.Provenance{Counters: counters}
	for _, in := range plan.Inputs {
		for _, f := range in.Files {
			from.Inputs = append(from.Inputs, outputs.Input{Name: in.Name, Path: f.Path, Size: f.Size})
		}
	}
	return from
}
