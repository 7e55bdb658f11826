package sim

import (
	"testing"
	"time"

	"roost/app/api"
)

func (w world) feedAfter(n *node, cursor int64) []api.Message {
	return call(w, n, api.ReadFeed, api.FeedQuery{After: cursor}).Messages
}

func TestAFileTakesANewTurnInTheFeedOnceItIsWhole(t *testing.T) {
	w, ada, bo, _ := sporeTrio(t, keys{"on_message": "/bin/true"})
	runProgram := func() (last api.Message) {
		program := ada.engine.Program()
		for _, m := program.Next(ada.now()); m != nil; _, m = program.Next(ada.now()) {
			program.Ran(*m, true, nil)
			last = *m
		}
		return last
	}
	bo.tap = func(frame []byte) bool { return len(frame) < 1000 } // the offer, and no parts
	file := call(w, bo, api.Send, fileFor("@ada", 0, 3000))
	w.run(time.Second)
	w.check(bo.say("@ada", "did it come?"))
	w.run(time.Second)
	cursor := runProgram().Cursor

	bo.tap = nil
	w.becomes(time.Minute, bo, file, api.Read)
	if got := w.feedAfter(ada, cursor); len(got) != 1 || got[0].File == nil || got[0].State != api.Received {
		t.Errorf("the feed goes on with %+v", got)
	}
	if got := runProgram(); got.File == nil || got.State != api.Received {
		t.Errorf("the program is given %+v", got)
	}
}
