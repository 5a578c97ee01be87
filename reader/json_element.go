package reader

import (
	"encoding/json"
	"errors"
	"fmt"
)

// toElement moves to the next element of the array that each top object has under key.
func (g jsonGap) toElement(key string) error {
	for {
		if g.nesting != jsonArray {
			if err := g.toArrayOfNextObject(key); err != nil {
				return err
			}
		}
		ended, err := g.inArray()
		if !ended {
			return err
		}
		if err := g.leaveObject(key); err != nil {
			return err
		}
		g.nesting = jsonObjects
	}
}

// toArrayOfNextObject stops at the opening bracket of key's value.
func (g jsonGap) toArrayOfNextObject(key string) error {
	c, err := g.peek()
	if err != nil {
		return err
	}
	if c != '{' {
		return g.fail(errors.New("element names a key of the top object, and no object starts here; leave out --element"))
	}
	start := g.w.pos
	var others []string
	ended, err := g.enter('}')
	for !ended && err == nil {
		var name string
		if name, err = g.key(); err != nil {
			break
		}
		if name == key {
			if g.w.data()[0] != '[' {
				return g.fail(fmt.Errorf("the key %q holds no array; name one that does with --element", key))
			}
			return nil
		}
		if len(others) < namesShown {
			others = append(others, name)
		}
		ended, err = g.skipMember()
	}
	if err == nil {
		err = g.file.errorAt(start, fmt.Errorf("this object has no key %q; --element takes one of its keys, such as %.40q", key, others))
	}
	return err
}

// leaveObject passes over the members that follow the array.
func (g jsonGap) leaveObject(key string) error {
	c, err := g.take(",}", "a comma or }")
	for ended := c == '}'; !ended && err == nil; {
		var name string
		if name, err = g.key(); err != nil {
			break
		}
		if name == key {
			return g.fail(fmt.Errorf("this object has the key %q twice", key))
		}
		ended, err = g.skipMember()
	}
	return err
}

// key reads a member's name and its colon, and stops at its value.
func (g jsonGap) key() (name string, err error) {
	c, err := g.peek()
	if err == nil && c != '"' {
		return "", g.unexpected(c, "a key")
	}
	length := -1
	for err == nil {
		if length = new(jsonScanner).end(g.w.data()); length >= 0 {
			break
		}
		err = g.more()
	}
	if err != nil {
		return "", g.within(err, errJSONTruncated)
	}
	if err := json.Unmarshal(g.w.data()[:length], &name); err != nil {
		return "", g.fail(fmt.Errorf("this is not valid JSON: %w", err))
	}
	g.w.advance(length)
	if _, err := g.take(":", "a colon"); err != nil {
		return "", err
	}
	return name, g.within(g.expectValue(), errJSONTruncated)
}

// skipMember passes over a member's value, and reports whether its object ends there.
func (g jsonGap) skipMember() (ended bool, err error) {
	if err := g.skipTo(0, new(jsonScanner).end); err != nil {
		return false, g.within(err, errJSONTruncated)
	}
	c, err := g.take(",}", "a comma or }")
	return c == '}', err
}
