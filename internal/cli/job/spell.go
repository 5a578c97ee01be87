package job

import "slices"

// choosingKeys do not change how a given file is read.
var choosingKeys = []string{"split-size", "block-size", "min-split", "max-split", "maps", "recursive", "include", "exclude", "suffix", "map", "tmp", "cache-size"}

// ReadingFlags spells the options that say how an input's files are read, as flags.
func (j *Job) ReadingFlags(input string) (flags []string) {
	for _, s := range j.Settings {
		opt := options[optionIndex(s.Key)]
		switch {
		case s.Name != "" && s.Name != input, slices.Contains(choosingKeys, s.Key):
		case opt.group != Inputs && opt.group != General:
		case opt.isFlag && s.Value == "true":
			flags = append(flags, "--"+s.Key)
		default:
			flags = append(flags, "--"+s.Key+"="+s.Value)
		}
	}
	return flags
}
