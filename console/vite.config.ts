import { appendFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';

import react from '@vitejs/plugin-react';
import { defineConfig, type Plugin } from 'vite';

const licenses = 'licenses.txt';

/** Vite lists each package's own licence, which says nothing of the fonts and icons that it carries. */
const notices: Plugin = {
  name: 'notices',
  writeBundle({ dir = 'dist' }) {
    appendFileSync(join(dir, licenses), readFileSync('src/notices.txt'));
  },
};

/** The server sends these bytes as they are, so it never compresses. Fonts are compressed already. */
const compress: Plugin = {
  name: 'compress',
  writeBundle({ dir = 'dist' }) {
    for (const name of readdirSync(dir, { recursive: true, encoding: 'utf8' })) {
      if (!/\.(html|js|css|svg|txt)$/.test(name)) continue;
      const path = join(dir, name);
      writeFileSync(`${path}.gz`, gzipSync(readFileSync(path), { level: 9 }));
      rmSync(path);
    }
  },
};

// `npm run dev` passes the API's calls on to a `drover serve` that is already running.
const server = { target: process.env.DROVER_URL ?? 'https://127.0.0.1:8080', secure: false };

export default defineConfig({
  plugins: [react(), notices, compress],
  build: {
    // The content security policy allows no data: URL.
    assetsInlineLimit: 0,
    license: { fileName: licenses },
    reportCompressedSize: false,
    chunkSizeWarningLimit: 1000,
  },
  server: { proxy: { '/api': server, '/auth': server } },
});
