package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
)

type verb int

const (
	get verb = iota
	create
	update
	remove
	verbCount
)

var verbNames = [verbCount]string{"get", "create", "update", "delete"}

type outcome int

const (
	done     outcome = iota // a get that finds nothing is done too
	conflict                // 409
	missing                 // 404
	unknown                 // a write that may have happened, or may yet
	void                    // it tells nothing and changed nothing
)

var outcomeNames = []string{"done", "conflict", "not found", "unknown"}

// No two writes have the same value, so a value stands for its version.
const absent int64 = 0

type copyOf struct {
	value   int64
	version string
}

type request struct {
	verb  verb
	base  copyOf // what an update or a delete must find
	value int64  // what a write leaves
}

type call struct {
	request
	server       *server
	began, ended time.Duration
	outcome      outcome
	result       copyOf
}

func (c call) String() string {
	text := fmt.Sprintf("%.4f-%.4fs %s: %s", c.began.Seconds(), c.ended.Seconds(), c.server.url,
		verbNames[c.verb])
	if c.base.value != absent {
		text += " if at version " + c.base.version
	}
	text += ": " + outcomeNames[c.outcome]
	if c.outcome == done {
		text += ", version " + cmp.Or(c.result.version, "none")
	}
	return text
}

func step(state, input, _ any) (bool, any) {
	held, made := state.(int64), input.(call)
	if made.verb == get {
		return made.result.value == held, held
	}
	due, after := done, made.value
	if held != made.base.value {
		due, after = conflict, held
		if held == absent {
			due = missing
		}
	}
	return made.outcome == due || made.outcome == unknown, after
}

var register = porcupine.Model{Init: func() any { return absent }, Step: step}

func check(key *key) error {
	var history []porcupine.Operation
	for _, each := range key.calls {
		operation := porcupine.Operation{Input: each, Call: int64(each.began), Return: int64(each.ended)}
		if each.outcome == unknown {
			operation.Return = math.MaxInt64 // to come last of all is never to happen
		}
		history = append(history, operation)
	}
	switch result, found := porcupine.CheckOperationsVerbose(register, history, patience); result {
	case porcupine.Ok:
		return nil
	case porcupine.Illegal:
		return errors.New(evidence(key, found.PartialLinearizations()[0]))
	default:
		return fmt.Errorf("the check of %s did not end in %v", key.name, patience)
	}
}

// evidence is the end of the longest order that works, and the first answer that it leaves out.
func evidence(key *key, orders [][]int) string {
	const shown = 6
	var longest []int
	for _, order := range orders {
		if len(order) > len(longest) {
			longest = order
		}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Not linearizable: %s. After\n", key.name)
	for _, index := range longest[max(0, len(longest)-shown):] {
		fmt.Fprintf(&text, "  %v\n", key.calls[index])
	}
	for index, each := range key.calls {
		if each.outcome != unknown && !slices.Contains(longest, index) {
			fmt.Fprintf(&text, "there is no place for\n  %v", each)
			break
		}
	}
	return text.String()
}
