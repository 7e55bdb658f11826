package sim

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"roost/app/api"
)

var soak = flag.Bool("soak", false, "run the thirty-day soak")

// footprint is what all the nodes of a mesh hold.
type footprint struct {
	heap, disk int64
	goroutines int
}

func (w world) footprint() (f footprint) {
	w.t.Helper()
	for _, n := range w.nodes {
		path := filepath.Join(w.t.TempDir(), "copy.db")
		call(w, n, api.Backup, api.Path{Path: path})
		info, err := os.Stat(path)
		w.check(err)
		f.disk += info.Size()
		if a := n.antenna(); a != nil {
			if worst := a.worstHour(firstDay); worst > 36*time.Second {
				w.t.Errorf("%s sent %v in an hour", n.name, worst)
			}
			a.frames = nil // the channel's own record
		}
	}
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	f.heap, f.goroutines = int64(memory.HeapAlloc), runtime.NumGoroutine()
	return f
}

// Users clear their history each day, since that alone is meant to grow.
func TestSoak(t *testing.T) {
	if !*soak {
		t.Skip("takes minutes; run it with -soak")
	}
	w := newWorld(t, 1, 0.05)
	w.node("hub", onRadio(7, 1).with(hubReplica).with(keys{"transport": "true", "spore.listen": "hub:7373"}))
	w.node("town", keys{"replica": "true", "connect": "hub:4242", "listen": "town:4242", "spore.connect": "hub:7373"})
	var users []*node
	groups := map[*node]string{}
	for i := range 18 {
		way := onRadio(7, 1)
		if i%9 == 0 {
			way = keys{"connect": "town:4242", "spore.connect": "hub:7373"}
		}
		n := w.node(fmt.Sprint("user", i), way)
		users, groups[n] = append(users, n), fmt.Sprint("group", i/6)
		call(w, n, api.FollowTopic, api.Name{Name: "weather"})
		w.run(time.Minute)
	}
	for i := 0; i < len(users); i += 6 {
		w.check(w.found(groups[users[i]], users[i:i+6]...))
	}
	var days []footprint
	received := map[bool]int{} // by whether it was in a group
	for range 30 {
		for hour := range 24 {
			n := users[w.dice.IntN(len(users))]
			w.check(n.say(groups[n], fmt.Sprint("to the group at ", hour)))
			if w.run(30 * time.Minute); hour%3 == 0 {
				w.check(n.say("#weather", fmt.Sprint("to everyone at ", hour)))
			}
			w.run(30 * time.Minute)
		}
		for _, n := range users {
			for _, target := range []string{groups[n], "#weather"} {
				received[target == groups[n]] += len(n.texts(target))
				call(w, n, api.ClearHistory, api.Target{Target: target})
			}
		}
		days = append(days, w.footprint())
		t.Logf("day %d: %+v", len(days), days[len(days)-1])
	}
	t.Logf("%d of %d group messages and %d of %d posts arrived", received[true], 30*24*6, received[false], 30*8*18)
	if received[true] < 30*24*6*99/100 || received[false] < 30*8*18*95/100 {
		t.Error("too few arrived")
	}
	// A replica's store rises and falls with the week.
	if then, now := days[22], days[29]; now.heap > then.heap*11/10 || now.disk > then.disk*11/10 || now.goroutines > then.goroutines {
		t.Errorf("in the last week it went from %+v to %+v", then, now)
	}
}
