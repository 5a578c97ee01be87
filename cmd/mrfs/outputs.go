package main

import (
	"mrfs/internal/job"
	"mrfs/outputs"
	"mrfs/split"
)

// outputsConfig is a job's outputs, with what they need to know of its inputs.
func outputsConfig(j *job.Job, plan *split.Plan, opener *split.Opener) (outputs.Config, error) {
	cfg := outputs.Config{
		Store: stores, Outputs: j.Outputs, Atomic: j.Atomic,
		Tmp: j.Tmp, CacheSize: j.CacheSize, NUL: j.NUL, Inputs: plan.Paths(),
	}
	for _, in := range plan.Inputs {
		if cfg.Separator == "" && in.Reader.Format == "csv" {
			cfg.Separator = in.Reader.Separator
		}
		for i := 0; i < len(in.Splits) && cfg.Header == ""; i++ {
			header, err := opener.Header(in.Splits[i].WithoutHeader())
			if err != nil {
				return cfg, err
			}
			if header != nil {
				cfg.Header, cfg.HeaderRepeats = string(header.Value), in.Reader.Header == "repeat"
			}
		}
	}
	return cfg, nil
}
