package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"roost/app"
	"roost/app/api"
	"roost/radio/air"
)

func (c *cli) airtimeCommand() *cobra.Command {
	var query api.AirtimeQuery
	cmd := command("airtime BYTES", "Work out one packet's time on the air.", `roost airtime 467 --sf 9
roost airtime 100 --sf 7 --bw 250000 --cr 8`, func(args []string) error {
		size, err := number("BYTES", args[0])
		if err != nil {
			return err
		}
		if query.Bytes = int(size); query.SF == 0 {
			return usage("--sf is missing or 0; give the spreading factor, as in: roost airtime %d --sf 9", size)
		}
		cost, err := app.Airtime(query)
		if err != nil {
			return usage("%v", err)
		}
		return c.print(cost, fmt.Sprintf("%.1f ms in %s", cost.MS, count(cost.Frames, "frame")))
	})
	cmd.Flags().IntVar(&query.SF, "sf", 0, "the spreading factor `N`, 7 to 12")
	cmd.Flags().IntVar(&query.Bandwidth, "bw", 125000, "the bandwidth in `HZ`")
	cmd.Flags().IntVar(&query.CR, "cr", 5, "the coding rate 4/`N`, 5 to 8")
	return cmd
}

// percent is a flag that may end in a per cent sign.
type percent float64

func (p *percent) Type() string   { return "percent" }
func (p *percent) String() string { return fmt.Sprint(float64(*p)) }

func (p *percent) Set(text string) error {
	x, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(text, "%")), 64)
	if *p = percent(x); err != nil || !(x >= 0 && x <= 100) {
		return errors.New("out of range")
	}
	return nil
}

// share is a flag from 0 to 1. With a per cent sign, or above 1, it is read as per cent.
type share float64

const lossHelp = "the `SHARE` of frames lost, as 0.1 or 10%"

func (s *share) Type() string   { return "share" }
func (s *share) String() string { return fmt.Sprint(float64(*s)) }

func (s *share) Set(text string) error {
	var p percent
	err := p.Set(text)
	if *s = share(p); p > 1 || strings.HasSuffix(text, "%") {
		*s /= 100
	}
	return err
}

type frame struct {
	Time      time.Time `json:"time"`
	Radio     int       `json:"radio"`
	Bytes     int       `json:"bytes"`
	AirtimeMS float64   `json:"airtime_ms"`
}

func (c *cli) airCommand() *cobra.Command {
	const maxRadios = 64
	var radios int
	var loss share
	cmd := command("air", `Run virtual RNodes on one channel, and print each frame sent.

They appear as serial ports at DIR/rnode0, DIR/rnode1 and so on.`, `roost air --radios 2 --dir /tmp/air
roost --dir /tmp/ada --rnode /tmp/air/rnode0 --region eu868 --replica`, func([]string) error {
		if radios < 1 || radios > maxRadios {
			return usage("--radios is %d; use 1 to %d", radios, maxRadios)
		}
		if err := os.MkdirAll(c.dir, 0o700); err != nil {
			return fmt.Errorf("cannot create %s: %w; choose another --dir", c.dir, cause(err))
		}
		signalled, stop := untilSignal()
		defer stop()
		ctx, fail := context.WithCancel(signalled)
		defer fail()
		var failure error
		server, err := air.Start(c.dir, radios, float64(loss), func(e air.Event) {
			f := frame{e.At, e.Radio, len(e.Data), float64(e.Airtime) / float64(time.Millisecond)}
			if err := c.print(f, fmt.Sprintf("%s rnode%d %3d B %7.1f ms", f.Time.Format("15:04:05.000"), f.Radio, f.Bytes, f.AirtimeMS)); err != nil {
				failure = err
				fail()
			}
		})
		if err != nil {
			return err
		}
		hint("%s from %s on, losing %.4g %% of frames. Ctrl-C stops them.", count(radios, "virtual RNode"), server.Path(0), loss*100)
		<-ctx.Done()
		server.Close()
		return failure
	})
	cmd.Flags().IntVar(&radios, "radios", 2, "the number `N` of radios")
	cmd.Flags().Var(&loss, "loss", lossHelp)
	return cmd
}
