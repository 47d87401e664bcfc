import react from '@vitejs/plugin-react';
import { defineConfig } from 'vite';

// `npm run dev` passes the API's calls on to a `drover serve` that is already running.
const server = { target: process.env.DROVER_URL ?? 'https://127.0.0.1:8080', secure: false };

export default defineConfig({
  plugins: [react()],
  build: {
    // The content security policy allows no data: URL for a font or a script.
    assetsInlineLimit: 0,
    reportCompressedSize: false,
  },
  server: { proxy: { '/api': server, '/auth': server } },
});
