package group

import (
	"slices"
	"time"

	"roost/proto/group/internal/wire"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/client"
)

// recover reads our own stream up to its real end. A replica has another box
// where ours was to go, so this node is a restored backup or a copy. What the
// other wrote becomes our history, and what is queued follows it.
func (g *Group) recover(now time.Time) {
	if g.recovery != nil {
		return
	}
	g.recovery = g.all.Client.Follow(now, &client.Follower{At: g.Own.Read(), Once: true,
		Got: func(now time.Time, _ pigeonhole.ReadCap, content client.Content) {
			g.recovery = nil
			g.changed()
			if !content.Missing {
				g.recovered++
				g.advance(now, content.Data, g.recoverLines(content.Data))
				return
			}
			if g.recovered == 0 {
				// The replica contradicts itself. Do not let it keep us busy.
				g.refusal, g.offerAt = pigeonhole.AlreadyExists.String(), now.Add(refusedRetry)
			} else {
				g.notice("caught up with %d boxes that another copy of this node wrote, as happens after restoring a backup; "+
					"nothing was lost, but run only one copy", g.recovered)
			}
			g.Recovering, g.recovered = false, 0
		}})
}

// recoverLines applies a box of ours. A text that is still first in the outbox
// was queued before the backup and sent after it, and must not go twice.
func (g *Group) recoverLines(data []byte) (ids []int64) {
	if len(data) == 0 || data[0] != wire.Final {
		return nil
	}
	msg := g.wrote(data[1:])
	if msg == nil {
		return nil
	}
	for _, line := range linesOf(msg, Line{Author: g.me().Key, Mine: true, State: Stored}) {
		same := func(queued Line) bool { return queued.Text == line.Text && (queued.File == nil) == (line.File == nil) }
		if outbox := g.all.Store.Outbox(g.ID, 1); slices.ContainsFunc(outbox, same) {
			g.all.Store.SetLineState(outbox[0].ID, Stored, "")
			ids = append(ids, outbox[0].ID)
		} else {
			ids = append(ids, g.all.Store.AddLine(g.ID, line))
		}
	}
	return ids
}
