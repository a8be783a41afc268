// Linearizable checks with porcupine that gets, creates, and updates and deletes that name a
// version, behave as on one copy of each ConfigMap, whichever server they go to.
//
//	linearizable [flags] KUBECONFIG...
//
// Each kubeconfig is one server. It runs for -duration or until SIGTERM, and exits 1 on a
// violation, or if there was next to nothing to check.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

const (
	clientCount = 4
	fewestOfAny = 5 // successes of each verb
	patience    = time.Minute
)

var (
	namespace = flag.String("namespace", "default", "where the ConfigMaps go")
	duration  = flag.Duration("duration", 10*time.Second, "how long to run")
	rate      = flag.Int("rate", 100, "requests a second")
	seed      = flag.Uint64("seed", 1, "decides what each client asks for")
)

// work is one client. It stays with one server, so that a server which hangs holds up no other.
func work(ctx context.Context, index int, at *server, keys *keyring) {
	random := rand.New(rand.NewPCG(*seed, uint64(index)))
	beat := time.NewTicker(clientCount * time.Second / time.Duration(*rate))
	defer beat.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-beat.C:
		}
		key, known := keys.take(random.IntN(liveKeyCount), index)
		asked := request{verb: get}
		if random.IntN(2) == 0 {
			asked = request{verb: update, base: known, value: random.Int64() | 1}
			if known.value == absent {
				asked.verb = create
			} else if random.IntN(4) == 0 {
				asked = request{verb: remove, base: known}
			}
		}
		keys.give(key, index, at.call(key.name, asked))
	}
}

// closeKey reads a retired key once more, so that its last write is checked too, and removes it.
func closeKey(key *key, servers []*server) error {
	key.inUse.Wait()
	hasRead := false
	for attempt, began := 0, time.Now(); time.Since(began) < patience; attempt++ {
		at := servers[attempt%len(servers)]
		if !hasRead {
			last := at.call(key.name, request{verb: get})
			key.add(last)
			hasRead = last.outcome == done
		}
		if hasRead && at.discard(key.name) {
			return check(key)
		}
		time.Sleep(100 * time.Millisecond)
	}
	return errors.Join(check(key), fmt.Errorf("no server would read and delete %s", key.name))
}

type tally struct {
	keys, refused, unknown int
	done                   [verbCount]int
	byServer               map[*server]int
}

func (t *tally) add(key *key) {
	t.keys++
	t.unknown += key.unknown
	for _, each := range key.calls {
		if each.outcome == done {
			t.done[each.verb]++
			t.byServer[each.server]++
		} else if each.outcome != unknown {
			t.refused++
		}
	}
}

func (t *tally) lack(servers []*server) error {
	for verb, count := range t.done {
		if count < fewestOfAny {
			return fmt.Errorf("too little to check: %d of %s succeeded", count, verbNames[verb])
		}
	}
	for _, each := range servers {
		if t.byServer[each] == 0 {
			return fmt.Errorf("too little to check: %s never answered", each.url)
		}
	}
	return nil
}

func run(ctx context.Context, servers []*server) error {
	keys := newKeyring()
	var clients sync.WaitGroup
	for index := range clientCount {
		clients.Go(func() { work(ctx, index, servers[index%len(servers)], keys) })
	}
	go func() {
		clients.Wait()
		keys.retireAll()
	}()

	sum := tally{byServer: map[*server]int{}}
	for key := range keys.retired {
		if err := closeKey(key, servers); err != nil {
			return err
		}
		sum.add(key)
	}
	if err := sum.lack(servers); err != nil {
		return err
	}
	fmt.Printf("Linearizable: %d gets, %d creates, %d updates and %d deletes of %d keys; "+
		"%d more were refused, %d of unknown outcome\n", sum.done[get], sum.done[create],
		sum.done[update], sum.done[remove], sum.keys, sum.refused, sum.unknown)
	return nil
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	if flag.NArg() < 1 || flag.NArg() > clientCount || *rate < 1 {
		log.Printf("give 1 to %d kubeconfigs, and a positive -rate", clientCount)
		os.Exit(2)
	}
	var servers []*server
	for _, path := range flag.Args() {
		each, err := connect(path)
		if err != nil {
			log.Fatal(err)
		}
		servers = append(servers, each)
	}

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, *duration)
	defer cancel()
	log.Printf("Checking %d servers", len(servers))
	if err := run(ctx, servers); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}
