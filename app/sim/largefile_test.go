package sim

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"roost/app/api"
)

func TestALargeFileCostsItsReaderTwoPacketsAPiece(t *testing.T) {
	skipIfShort(t)
	const pieces = 400
	file := make([]byte, pieces*1536)
	_, _ = rand.NewChaCha8([32]byte{}).Read(file)
	for name, away := range map[string]bool{"at its author's heels": false, "later": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1, 0)
			w.node("hub", hubReplica)
			members := w.group(toHub, "ada", "bo")
			ada, bo := members[0], members[1]
			w.run(time.Minute)
			if away {
				w.check(bo.stop())
			}
			call(w, ada, api.Send, api.Outgoing{Target: "ridge", File: &api.FileData{Name: "map", Data: file}})
			if away {
				w.run(time.Minute)
				w.check(bo.start())
			}
			w.await(time.Minute, "the file", func() bool {
				lines := bo.history("ridge", 0)
				i := slices.IndexFunc(lines, func(m api.Message) bool { return m.File != nil && m.State == api.Received })
				return i >= 0 && bytes.Equal(call(w, bo, api.OpenFile, api.MessageID{ID: lines[i].ID}).Data, file)
			})
			// A push would take four, and four proofs.
			if packets := call(w, bo, api.Traffic, api.TrafficQuery{Limit: 1})[0].Seq; packets > 3*pieces {
				t.Errorf("%d packets for %d pieces", packets, pieces)
			}
		})
	}
}
