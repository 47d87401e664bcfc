import { useEffect, useState } from 'react';

const words = new Intl.RelativeTimeFormat('en');
const units = [
  ['day', 86400],
  ['hour', 3600],
  ['minute', 60],
] as const;

/** "5 minutes ago" or "in 2 hours", with the exact time on hover. */
export function Age({ time }: { time?: string }) {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick((tick) => tick + 1), 30_000);
    return () => clearInterval(timer);
  }, []);
  const date = new Date(time ?? '');
  if (Number.isNaN(date.getTime())) return time ?? null;
  const seconds = (date.getTime() - Date.now()) / 1000;
  const unit = units.find(([, length]) => Math.abs(seconds) >= length);
  return (
    <time dateTime={time} title={date.toLocaleString()}>
      {unit ? words.format(Math.round(seconds / unit[1]), unit[0]) : seconds > 5 ? 'in under a minute' : 'just now'}
    </time>
  );
}
