import { Store } from '../store';

const system = matchMedia('(prefers-color-scheme: dark)');
const preferred = () => (localStorage.getItem('theme') ?? (system.matches ? 'dark' : 'light')) === 'dark';

export const isDark = new Store(preferred());

/** A choice that agrees with the system's is forgotten, so that the console follows the system again. */
export function chooseTheme(dark: boolean) {
  if (dark === system.matches) localStorage.removeItem('theme');
  else localStorage.setItem('theme', dark ? 'dark' : 'light');
  isDark.set(dark);
}

export function followTheme() {
  const apply = () => document.documentElement.classList.toggle('pf-v6-theme-dark', isDark.get());
  system.addEventListener('change', () => isDark.set(preferred()));
  isDark.subscribe(apply);
  apply();
}
