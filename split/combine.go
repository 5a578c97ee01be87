package split

import "slices"

// combine packs chunks of files as Hadoop's CombineFileInputFormat does on one node.
func (p *InputPlan) combine() ([][]Part, error) {
	if len(p.Files) == 0 {
		return nil, nil
	}
	limit := p.limit()
	if err := p.checkCount(limit); err != nil {
		return nil, err
	}
	size := p.sizing(p.Files[0], limit).Size
	var groups [][]Part
	// open is the split being filled, among the empty files that wait for the last.
	var open, waiting []Part
	var filled int64
	for _, f := range p.Files {
		for _, chunk := range chunks(f, size) {
			open = append(open, chunk)
			if filled += chunk.End - chunk.Start; filled < size {
				continue
			}
			for _, empty := range open {
				if empty.File.Size == 0 {
					waiting = append(waiting, empty)
				}
			}
			groups = append(groups, slices.DeleteFunc(open, func(p Part) bool { return p.File.Size == 0 }))
			open, filled = nil, 0
		}
	}
	if last := slices.Concat(waiting, open); len(last) > 0 {
		groups = append(groups, last)
	}
	return groups, nil
}

func chunks(f *File, size int64) []Part {
	if !f.Splittable || f.Size == 0 {
		return []Part{part(f, 0, f.Size)}
	}
	var parts []Part
	for start := f.start(); start < f.Size; {
		left := f.Size - start
		if f.BlockSize > 0 {
			left = min(left, f.BlockSize-start%f.BlockSize)
		}
		take := min(size, left)
		if left > size && left-size < size {
			take = left / 2
		}
		parts = append(parts, part(f, start, start+take))
		start += take
	}
	return parts
}
