package main

import (
	"fmt"
	"math/rand/v2"
	"sync"
)

// The search is exponential in the writes of unknown outcome, so a key is retired, and checked
// alone, once it has had a few. That also bounds the memory of a long run.
const (
	liveKeyCount = 3
	mostCalls    = 200
	mostUnknown  = 6
	mostRetired  = 1000 // that wait for their check
)

type key struct {
	name    string
	inUse   sync.WaitGroup
	known   [clientCount]copyOf // what each client last saw
	calls   []call
	unknown int
}

func (k *key) add(made call) {
	if made.outcome == unknown {
		k.unknown++
	}
	if made.outcome != void {
		k.calls = append(k.calls, made)
	}
}

type keyring struct {
	lock    sync.Mutex // also of a key, until it is retired and out of use
	live    [liveKeyCount]*key
	retired chan *key
}

func newKey() *key {
	return &key{name: fmt.Sprintf("linearizable-%012x", rand.Uint64()>>16)}
}

func newKeyring() *keyring {
	ring := &keyring{retired: make(chan *key, mostRetired)}
	for slot := range ring.live {
		ring.live[slot] = newKey()
	}
	return ring
}

// take lends a key for one call, with what that client last saw of it.
func (r *keyring) take(slot, client int) (*key, copyOf) {
	r.lock.Lock()
	defer r.lock.Unlock()
	if old := r.live[slot]; len(old.calls) >= mostCalls || old.unknown >= mostUnknown {
		r.retired <- old
		r.live[slot] = newKey()
	}
	r.live[slot].inUse.Add(1)
	return r.live[slot], r.live[slot].known[client]
}

func (r *keyring) give(key *key, client int, made call) {
	r.lock.Lock()
	defer r.lock.Unlock()
	key.add(made)
	if made.outcome == done {
		key.known[client] = made.result
	}
	key.inUse.Done()
}

// retireAll comes after the last call.
func (r *keyring) retireAll() {
	for _, each := range r.live {
		r.retired <- each
	}
	close(r.retired)
}
